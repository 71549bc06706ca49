#include "cli/output_summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/ranges.h>

#include "core/base/elements.h"
#include "core/base/fail.h"
#include "report/report_json.h"
#include "report/text.h"

namespace trueshape::cli {
namespace {

constexpr int64_t kTopClasses = 5;
constexpr int64_t kSamplesRanked = 8;
constexpr int64_t kValuesListed = 8;

bool is_real(const Tensor& tensor) {
  return is_plain(tensor.dtype()) && tensor.dtype() != DType::kComplex64;
}

// The range of a tensor's finite values.
struct Range {
  explicit Range(const Tensor& tensor) {
    for (int64_t i = 0; is_real(tensor) && i < tensor.size(); ++i) {
      const auto value = load<double>(tensor, i);
      if (std::isfinite(value)) {
        low = std::min(low, value);
        high = std::max(high, value);
      } else {
        ++not_finite;
      }
    }
  }

  bool is_empty() const { return low > high; }

  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  int64_t not_finite = 0;
};

using Ranking = std::vector<std::pair<int64_t, double>>;

// The best classes of the first samples, if the tensor has a row of scores for each sample.
std::vector<Ranking> rank_classes(const Tensor& tensor, const Range& range) {
  const bool has_rows = is_float(tensor.dtype()) && tensor.rank() >= 2 && tensor.extent(-1) >= 2 &&
                        tensor.extent(0) * tensor.extent(-1) == tensor.size();
  if (!has_rows || range.not_finite > 0) return {};
  const int64_t classes = tensor.extent(-1);
  std::vector<Ranking> rankings(std::min(tensor.extent(0), kSamplesRanked));
  for (int64_t sample = 0; sample < std::ssize(rankings); ++sample) {
    Ranking& ranking = rankings[sample];
    for (int64_t c = 0; c < classes; ++c)
      ranking.emplace_back(c, load<double>(tensor, (sample * classes) + c));
    std::ranges::sort(ranking, {},
                      [](const auto& entry) { return std::pair(-entry.second, entry.first); });
    ranking.resize(std::min(classes, kTopClasses));
  }
  return rankings;
}

std::string list_values(const Tensor& tensor) {
  std::vector<std::string> values;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.dtype() == DType::kString) {
      values.push_back(
          fmt::format("\"{:.60}\"", report::printable(tensor.values<std::string>()[i])));
    } else if (is_float(tensor.dtype())) {
      values.push_back(fmt::format("{:.6g}", load<double>(tensor, i)));
    } else {
      with_real_type(tensor.dtype(),
                     [&]<class T>() { values.push_back(fmt::to_string(load<T>(tensor, i))); });
    }
  }
  return fmt::to_string(fmt::join(values, ", "));
}

}  // namespace

std::string describe_output(const NamedTensor& output) {
  const Tensor& tensor = output.tensor;
  const Range range(tensor);
  const std::vector<Ranking> rankings = rank_classes(tensor, range);
  std::string text =
      fmt::format("{}  {}  {}", report::printable(output.name), tensor.dtype(), tensor.extents());
  if (!range.is_empty()) text += fmt::format("  from {:.6g} to {:.6g}", range.low, range.high);
  if (range.not_finite > 0) text += "  " + count_of(range.not_finite, "NaN or infinite value");
  text += '\n';
  for (size_t sample = 0; sample < rankings.size(); ++sample) {
    text += rankings.size() == 1 ? "  top:" : fmt::format("  sample {}:", sample);
    for (const auto& [index, score] : rankings[sample])
      text += fmt::format("  {} ({:.4g})", index, score);
    text += '\n';
  }
  if (!rankings.empty() && tensor.extent(0) > kSamplesRanked)
    text += fmt::format("  and {} more\n", tensor.extent(0) - kSamplesRanked);
  const bool is_listed = rankings.empty() && tensor.size() > 0 && tensor.size() <= kValuesListed &&
                         (is_real(tensor) || tensor.dtype() == DType::kString);
  return is_listed ? fmt::format("{}  {}\n", text, list_values(tensor)) : text;
}

void add_output_summary(const Tensor& tensor, Json& entry) {
  const Range range(tensor);
  if (!range.is_empty()) entry.member("range") = Json::Array{range.low, range.high};
  const std::vector<Ranking> rankings = rank_classes(tensor, range);
  if (rankings.empty()) return;
  entry.member("top") = report::json_array(rankings, [](const Ranking& ranking) {
    return report::json_array(ranking, [](const auto& place) {
      return Json::Object{{"class", place.first}, {"score", place.second}};
    });
  });
}

}  // namespace trueshape::cli
