#include "check/data_shapes.h"

#include "check/analysis.h"
#include "check/rebatching.h"
#include "core/base/fail.h"
#include "core/base/places.h"
#include "core/base/suggest.h"

namespace trueshape::checking {
namespace {

// The first axis whose size differs from the input's declared size. The ranks must be equal.
std::optional<int> find_wrong_axis(const Extents& extents, const Input& input) {
  if (input.declared.takes_other_sizes) return std::nullopt;
  const Shape& declared = input.value.shape();
  // Keras does not enforce a declared batch size.
  for (int axis = input.declared.is_keras_batch ? 1 : 0; axis < std::ssize(extents); ++axis) {
    if (declared[axis].is_constant() && declared[axis].value() != extents[axis]) return axis;
  }
  return std::nullopt;
}

bool fits(const Extents& extents, const Input& input) {
  return input.value.is_opaque() ||
         (std::ssize(extents) == input.value.rank() && !find_wrong_axis(extents, input));
}

using Method = action::ReshapeData::Method;

// A change to an array, such as adding a batch axis, that the user may have forgotten to make.
struct ArrayEdit {
  Extents extents;
  const char* phrase;
  Method method;
  Extents axes;
};

// The edit that moves axis `from` to `to`.
ArrayEdit move_axis(Extents extents, size_t from, size_t to, const char* phrase) {
  Extents order(extents.size());
  std::iota(order.begin(), order.end(), 0);
  for (Extents* list : {&extents, &order}) {
    const int64_t moved = (*list)[from];
    list->erase(list->begin() + from);
    list->insert(list->begin() + to, moved);
  }
  return {extents, phrase, Method::kTranspose, order};
}

std::vector<ArrayEdit> array_edits_for(const Extents& given, const Shape& declared) {
  const auto edited = [&](const auto& edit) {
    Extents extents = given;
    edit(extents);
    return extents;
  };
  const int64_t rank = std::ssize(given);
  std::vector<ArrayEdit> array_edits = {
      {edited([](Extents& e) { e.insert(e.begin(), 1); }),
       "add a batch axis: {}",
       Method::kAddAxes,
       {0}},
      {edited([](Extents& e) { e.push_back(1); }), "add a last axis: {}", Method::kAddAxes, {rank}},
      {edited([](Extents& e) { e.push_back(1), e.insert(e.begin(), 1); }),
       "add a batch axis and a channel axis: {}",
       Method::kAddAxes,
       {0, rank + 1}},
  };
  if (rank > 0 && given.front() == 1) {
    array_edits.push_back(
        {{given.begin() + 1, given.end()}, "drop the first axis: {}", Method::kDropFirstAxis});
  }
  if (rank >= 3) {
    array_edits.push_back(move_axis(given, 1, rank - 1, "put the channels last: {}"));
    array_edits.push_back(move_axis(given, rank - 1, 1, "put the channels first: {}"));
  }
  if (rank >= 3 && given.back() == 1) {
    array_edits.push_back({edited([](Extents& e) { e.back() = 3; }), "repeat the grey channel: {}",
                           Method::kRepeatChannels});
  }
  if (rank == 0 || declared.empty()) return array_edits;
  std::optional<Extents> sample = static_extents(std::span(declared).subspan(1));
  if (sample && product(to_shape(*sample)) == product(to_shape(std::span(given).subspan(1)))) {
    sample->insert(sample->begin(), given.front());
    array_edits.push_back({*sample, "reshape each sample: {}", Method::kReshapeSamples});
  }
  return array_edits;
}

// Suggests how to make the array fit. Only changes that make the check pass are suggested.
std::vector<Suggestion> advise(const BoundModel& bound_model, size_t position,
                               const Extents& given) {
  const Input& input = bound_model.declared().inputs()[position];
  const auto works = [&](const Extents& extents) {
    std::vector<ReportedShape> shapes = input_shapes(bound_model.declared());
    shapes[position] = reported(to_shape(extents));
    return has_no_errors(bound_model.lower_at(shapes));
  };
  for (const auto& [extents, phrase, method, axes] : array_edits_for(given, input.value.shape())) {
    if (!fits(extents, input) || !works(extents)) continue;
    return {suggest(
        phrase, action::ReshapeData{
                    input.name, reported(to_shape(extents)), method, {axes.begin(), axes.end()}})};
  }
  if (std::ssize(given) == input.value.rank() && works(given)) {
    return {suggest("the rest of the model works at that size: add {}",
                    action::GiveShape{input.name, reported(to_shape(given))})};
  }
  Extents as_declared = given;
  if (given.empty() || input.value.rank() == 0 || !input.value.dim(0).is_constant()) return {};
  as_declared[0] = input.value.dim(0).value();
  return fits(as_declared, input) ? advise_rebatching(bound_model, position)
                                  : std::vector<Suggestion>();
}

std::optional<Finding> find_unequal_batches(const Program& declared,
                                            std::span<const InputData> data) {
  const InputData* first = nullptr;
  for (size_t i = 0; i < data.size(); ++i) {
    if (!declared.inputs()[i].declared.is_keras_batch || data[i].tensor.rank() == 0) continue;
    if (!first) first = &data[i];
    if (data[i].tensor.extent(0) == first->tensor.extent(0)) continue;
    Finding finding{
        .code = Code::kSampleCount,
        .message = fmt::format("{} has {}, but {} has {}", first->source,
                               count_of(first->tensor.extent(0), "sample"), data[i].source,
                               data[i].tensor.extent(0)),
        .arguments = {{"expected", first->tensor.extent(0)}, {"found", data[i].tensor.extent(0)}},
    };
    set_at(finding, Place::Kind::kInput, declared.inputs()[i].name, {}, 0);
    set_cause(finding, Place::Kind::kData, data[i].source, {}, 0);
    return finding;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> find_shape_mismatches(const BoundModel& bound_model,
                                           std::span<const InputData> data) {
  std::vector<Finding> findings;
  for (size_t i = 0; i < data.size(); ++i) {
    const Input& input = bound_model.declared().inputs()[i];
    const Extents& extents = data[i].tensor.extents();
    if (fits(extents, input)) continue;
    const ReportedShape expected = reported(input.value.shape());
    const ReportedShape found = reported(to_shape(extents));
    findings.push_back({
        .code = Code::kInputShape,
        .message = fmt::format("`{}` takes {}, but {} is {}", input.name, input.value.shape(),
                               data[i].source, extents),
        .trace = {{data[i].source, std::string(name_of(data[i].tensor.dtype())), found},
                  {input.name, "Input", expected}},
        .arguments = {{"expected", expected}, {"found", found}},
        .suggestions = advise(bound_model, i, extents),
    });
    const std::optional<int> axis =
        expected->size() == found->size() ? find_wrong_axis(extents, input) : std::nullopt;
    set_at(findings.back(), Place::Kind::kInput, input.name, {}, axis);
    set_cause(findings.back(), Place::Kind::kData, data[i].source, {}, axis);
  }
  if (!findings.empty()) return findings;
  if (const auto unequal = find_unequal_batches(bound_model.declared(), data)) return {*unequal};
  return {};
}

}  // namespace trueshape::checking
