#include "check/data_shapes.h"

#include "check/analysis.h"
#include "check/rebatching.h"
#include "core/base/fail.h"

namespace trueshape::diagnose {
namespace {

bool fits(const Extents& extents, const Input& input) {
  if (input.value.is_opaque()) return true;
  const Shape& declared = input.value.shape();
  if (extents.size() != declared.size()) return false;
  // Keras does not hold data to a declared batch size.
  for (size_t axis = input.declared.is_keras_batch ? 1 : 0; axis < extents.size(); ++axis) {
    if (declared[axis].is_constant() && declared[axis].value() != extents[axis]) return false;
  }
  return true;
}

// A change to an array that its owner may have forgotten to make.
struct Remedy {
  Extents extents;
  std::string advice;
};

// The remedy that moves axis `from` to `to`.
Remedy move_axis(Extents extents, size_t from, size_t to, std::string_view what) {
  Extents order(extents.size());
  std::iota(order.begin(), order.end(), 0);
  for (Extents* list : {&extents, &order}) {
    const int64_t moved = (*list)[from];
    list->erase(list->begin() + from);
    list->insert(list->begin() + to, moved);
  }
  return {extents, fmt::format("{}: x.transpose({})", what, fmt::join(order, ", "))};
}

std::vector<Remedy> remedies_for(const Extents& given, const Shape& declared) {
  const auto edited = [&](const auto& edit) {
    Extents extents = given;
    edit(extents);
    return extents;
  };
  std::vector<Remedy> remedies = {
      {edited([](Extents& e) { e.insert(e.begin(), 1); }), "add a batch axis: x[None]"},
      {edited([](Extents& e) { e.push_back(1); }), "add a last axis: x[..., None]"},
      {edited([](Extents& e) { e.push_back(1), e.insert(e.begin(), 1); }),
       "add a batch axis and a channel axis: x[None, ..., None]"},
  };
  const size_t rank = given.size();
  if (rank > 0 && given.front() == 1) {
    remedies.push_back({{given.begin() + 1, given.end()}, "drop the first axis: x[0]"});
  }
  if (rank >= 3) {
    remedies.push_back(move_axis(given, 1, rank - 1, "put the channels last"));
    remedies.push_back(move_axis(given, rank - 1, 1, "put the channels first"));
  }
  if (rank >= 3 && given.back() == 1) {
    remedies.push_back({edited([](Extents& e) { e.back() = 3; }),
                        "repeat the grey channel: x.repeat(3, axis=-1)"});
  }
  if (rank == 0 || declared.empty()) return remedies;
  std::optional<Extents> sample = static_extents(std::span(declared).subspan(1));
  if (sample && product(to_shape(*sample)) == product(to_shape(std::span(given).subspan(1)))) {
    std::string advice =
        fmt::format("reshape each sample: x.reshape(-1, {})", fmt::join(*sample, ", "));
    sample->insert(sample->begin(), given.front());
    remedies.push_back({*sample, std::move(advice)});
  }
  return remedies;
}

// Only what makes the check pass is suggested.
std::string advise(const Question& question, size_t position, const Extents& given) {
  const Input& input = question.declared().inputs()[position];
  const auto works = [&](const Extents& extents) {
    std::vector<ReportedShape> shapes = input_shapes(question.declared());
    shapes[position] = reported(to_shape(extents));
    return is_sound(question.lower_at(shapes));
  };
  for (const auto& [extents, advice] : remedies_for(given, input.value.shape())) {
    if (fits(extents, input) && works(extents)) return advice;
  }
  if (std::ssize(given) == input.value.rank() && works(given)) {
    return fmt::format("the rest of the model works at that size: add --shape {}={}", input.name,
                       fmt::join(given, ","));
  }
  Extents as_declared = given;
  if (given.empty() || input.value.rank() == 0 || !input.value.dim(0).is_constant()) return {};
  as_declared[0] = input.value.dim(0).value();
  return fits(as_declared, input) ? advise_rebatching(question, position) : std::string();
}

std::optional<Finding> find_unequal_batches(const Program& declared, std::span<const Fed> data) {
  const Fed* first = nullptr;
  for (size_t i = 0; i < data.size(); ++i) {
    if (!declared.inputs()[i].declared.is_keras_batch || data[i].tensor.rank() == 0) continue;
    if (!first) first = &data[i];
    if (data[i].tensor.extent(0) == first->tensor.extent(0)) continue;
    return Finding{
        .code = Code::kSampleCount,
        .message = fmt::format("{} has {}, but {} has {}", first->source,
                               count_of(first->tensor.extent(0), "sample"), data[i].source,
                               data[i].tensor.extent(0)),
        .at = declared.inputs()[i].name,
        .cause = data[i].source,
    };
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> find_misfits(const Question& question, std::span<const Fed> data) {
  std::vector<Finding> findings;
  for (size_t i = 0; i < data.size(); ++i) {
    const Input& input = question.declared().inputs()[i];
    const Extents& extents = data[i].tensor.extents();
    if (fits(extents, input)) continue;
    findings.push_back({
        .code = Code::kInputShape,
        .message = fmt::format("`{}` takes {}, but {} is {}", input.name, input.value.shape(),
                               data[i].source, extents),
        .at = input.name,
        .cause = data[i].source,
        .help = advise(question, i, extents),
        .trace = {{data[i].source, std::string(name_of(data[i].tensor.dtype())),
                   reported(to_shape(extents))},
                  {input.name, "Input", reported(input.value.shape())}},
    });
  }
  if (!findings.empty()) return findings;
  if (const auto unequal = find_unequal_batches(question.declared(), data)) return {*unequal};
  return {};
}

}  // namespace trueshape::diagnose
