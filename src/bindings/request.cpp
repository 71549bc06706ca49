#include "bindings/request.h"

#include "cli/options.h"

namespace trueshape::bindings {
namespace {

// A Keras name, or Keras's JSON as text.
std::string spell(const Json& choice) {
  return choice.is_null() ? "" : choice.is_string() ? choice.as_string() : choice.dump();
}

}  // namespace

Request::Request(std::string_view json, std::span<const Tensor> tensors)
    : json_(Json::parse(Bytes("the arguments", json, nullptr))), tensors_(tensors) {}

const Json::Array& Request::list(std::string_view key) const {
  static const Json::Array kNone;
  return has(key) ? json_[key].as_array() : kNone;
}

std::vector<std::string> Request::texts(std::string_view key) const {
  std::vector<std::string> all;
  for (const Json& item : list(key)) all.push_back(item.as_string());
  return all;
}

std::optional<int64_t> Request::integer(std::string_view key, int64_t lowest) const {
  if (!has(key)) return std::nullopt;
  if (!json_[key].is_integer() || json_[key].as_integer() < lowest) {
    blame(key, Code::kUsage, "`{}` is a whole number from {} up, not {}", key, lowest,
          json_[key].dump());
  }
  return json_[key].as_integer();
}

std::optional<double> Request::number(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  if (!json_[key].is_number())
    blame(key, Code::kUsage, "`{}` is a number, not {}", key, json_[key].dump());
  return json_[key].as_number();
}

const Tensor& Request::tensor(const Json& position) const {
  const auto index = static_cast<uint64_t>(position.as_integer());
  if (index >= tensors_.size()) fail(Code::kUsage, "the call has no array {}", index);
  return tensors_[index];
}

std::vector<Data> Request::data(std::string_view key) const {
  std::vector<Data> all;
  for (const Json& pair : list(key)) {
    Data& data = all.emplace_back(Data{pair.at(0).as_string()});
    if (pair.at(1).is_string()) {
      data.source = std::filesystem::path(pair.at(1).as_string());
    } else {
      data.source = tensor(pair.at(1));
    }
  }
  return all;
}

std::vector<NamedShape> Request::shapes(std::string_view key) const {
  std::vector<NamedShape> all;
  int unnamed = 0;
  for (const Json& pair : list(key)) {
    std::vector<ReportedDim>& shape = all.emplace_back(NamedShape{pair.at(0).as_string()}).shape;
    for (const Json& size : pair.at(1).as_array()) {
      if (size.is_null() || size == Json(-1)) {
        shape.emplace_back(shape.empty() ? "batch" : fmt::format("size{}", ++unnamed));
      } else if (size.is_string()) {
        shape.emplace_back(size.as_string());
      } else if (size.is_integer() && size.as_integer() >= 0) {
        shape.emplace_back(size.as_integer());
      } else {
        blame(key, Code::kUsage, "a size is a whole number, a name or nothing, not {}",
              size.dump());
      }
    }
  }
  return all;
}

Options Request::options() const {
  return {shapes("shapes"), texts("outputs"), text("signature"), texts("tags")};
}

Samples Request::samples() const { return {data("inputs"), data("labels"), data("weights")}; }

Objective Request::objective() const {
  Objective objective{.loss = spell(json_["loss"]),
                      .optimizer = spell(json_["optimizer"]),
                      .learning_rate = number("learning_rate"),
                      .frozen = texts("frozen"),
                      .classes = integer("classes")};
  for (const Json& metric : list("metrics")) objective.metrics.push_back(spell(metric));
  return objective;
}

std::map<int64_t, double> Request::class_weights() const {
  std::map<int64_t, double> weights;
  for (const Json& pair : list("class_weights")) {
    if (!pair.at(0).is_integer() || !pair.at(1).is_number() || !(pair.at(1).as_number() >= 0))
      fail(Code::kUsage, "{} is not a class's number and its weight", pair.dump());
    weights[pair.at(0).as_integer()] = pair.at(1).as_number();
  }
  return weights;
}

std::optional<int> Request::threads() const {
  const std::optional<int64_t> threads = integer("threads");
  if (threads > cli::kMostThreads)
    blame("threads", Code::kUsage, "`threads` is at most {}", cli::kMostThreads);
  return threads;
}

std::optional<Format> Request::format() const {
  const std::optional<Format> format = parse_format(text("format"));
  if (has("format") && !format)
    blame("format", Code::kUsage, "a format is {}, not `{}`", cli::kTo.help, text("format"));
  return format;
}

std::optional<Target> Request::target() const {
  const std::optional<Target> target = parse_target(text("target"));
  if (has("target") && !target)
    blame("target", Code::kUsage, "there is no target `{}`", text("target"));
  return target;
}

}  // namespace trueshape::bindings
