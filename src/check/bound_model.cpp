#include "check/bound_model.h"

#include "check/matching.h"
#include "check/requirements.h"
#include "core/base/fail.h"
#include "core/base/word_list.h"
#include "frontends/tensorflow/flat_graph.h"
#include "io/data/fit.h"

namespace trueshape::checking {
namespace {

LowerOptions whole_model(const Options& options) {
  return {.signature = options.signature, .tags = options.tags};
}

// Shapes without a name go to the inputs that no other shape names, in order.
void add_unnamed_shapes(const Program& program, const Options& options, std::vector<Feed>& feeds) {
  const NameIndex named(options.shapes, &NamedShape::name);
  std::vector<Feed> added;
  auto next = program.inputs().begin();
  for (const NamedShape& unnamed : options.shapes) {
    if (!unnamed.name.empty()) continue;
    next = std::find_if(next, program.inputs().end(),
                        [&](const Input& input) { return !named.find(input); });
    if (next == program.inputs().end()) {
      fail_with_cause(OptionId::kShapes, Code::kInputCount, "the model has {}, but {} were given",
                      count_of(std::ssize(program.inputs()), "input"),
                      count_of(std::ssize(options.shapes), "shape"));
    }
    added.push_back({(next++)->name, unnamed.shape});
  }
  feeds.insert(feeds.begin(), added.rbegin(), added.rend());
}

Program lower_declared(const ModelFile& model, const Options& options,
                       std::span<const UserData> given) {
  LowerOptions lowering = whole_model(options);
  lowering.outputs = options.outputs;
  std::unordered_map<std::string_view, size_t> places;
  const auto feed_named = [&](const std::string& name) -> Feed& {
    const auto [place, is_new] = places.emplace(name, lowering.feeds.size());
    return is_new ? lowering.feeds.emplace_back(Feed{name}) : lowering.feeds[place->second];
  };
  // Shapes come first, since an input uses the first feed that matches any of its names.
  for (const auto& [name, shape] : options.shapes) {
    if (!name.empty()) feed_named(name).shape = shape;
  }
  for (const auto& [name, item] : given) {
    if (!name.empty()) feed_named(name).dtype = item.tensor.dtype();
  }
  Program program = lower(model, lowering);
  if (std::ranges::count(options.shapes, "", &NamedShape::name) == 0) return program;
  add_unnamed_shapes(program, options, lowering.feeds);
  return lower(model, lowering);
}

// Keras adds or drops a last axis of size 1 if the data's rank is off by one.
Tensor with_keras_rank(const Tensor& tensor, const Input& input) {
  if (!input.declared.is_keras_batch || input.value.is_opaque()) return tensor;
  Extents extents = tensor.extents();
  if (tensor.rank() == input.value.rank() - 1 && input.value.dim(-1) == 1) {
    extents.push_back(1);
  } else if (tensor.rank() == input.value.rank() + 1 && extents.back() == 1) {
    extents.pop_back();
  }
  return tensor.reshaped(std::move(extents));
}

// The nearest extents to an image's own that the model's strides and skip connections allow.
std::optional<Extents> workable_extents(const Program& program, const Input& input, Extents own) {
  if (input.value.is_opaque() || input.value.rank() != std::ssize(own)) return std::nullopt;
  Extents sizes(program.graph().symbols().count(), 1);
  for (int axis = 0; axis < input.value.rank(); ++axis) {
    if (const auto symbol = input.value.dim(axis).as_symbol()) sizes[*symbol] = own[axis];
  }
  const std::optional<Extents> nearest = Requirements(program).nearest(sizes);
  if (!nearest || *nearest == sizes) return std::nullopt;
  for (int axis = 0; axis < input.value.rank(); ++axis)
    own[axis] = input.value.dim(axis).evaluate(*nearest);
  return own;
}

data::TensorSpec::Decoding decoding_in(const Program& program) {
  using enum data::TensorSpec::Decoding;
  auto decoding = kNone;
  for (const Origin& origin : program.graph().origins()) {
    if (!origin.op.starts_with("Decode") && !origin.op.starts_with("Parse")) continue;
    if (is_among(origin.op, "DecodeRaw DecodePaddedRaw ParseTensor")) return kBytes;
    decoding = kTextOrBytes;
  }
  return decoding;
}

data::FittedTensor fit(const data::Item& item, const Program& program, const Input& input,
                       const PixelScale& scale) {
  data::TensorSpec wanted{input.name, input.value.type().dtype, reported(input.value.type().shape)};
  if (wanted.dtype == DType::kString && item.kind != data::Item::Kind::kArray)
    wanted.decoding = decoding_in(program);
  data::FittedTensor fitted = data::fit(item, wanted, scale);
  if (item.kind != data::Item::Kind::kImage) return fitted;
  const std::optional<Extents> extents = workable_extents(program, input, fitted.tensor.extents());
  if (!extents) return fitted;
  wanted.shape = reported(to_shape(*extents));
  return data::fit(item, wanted, scale);
}

}  // namespace

std::vector<UserData> read_data(std::span<const Data> all, std::string_view role) {
  std::vector<UserData> given;
  for (const auto& [name, source] : all) {
    if (const auto* tensor = std::get_if<Tensor>(&source)) {
      std::string called = name.empty() ? fmt::format("{} {}", role, given.size() + 1)
                                        : fmt::format("the {} for `{}`", role, name);
      given.push_back({name, {.source = std::move(called), .tensor = *tensor}});
      continue;
    }
    std::vector<data::Item> items = data::read_file(std::get<std::filesystem::path>(source));
    // If the file has several arrays and one has this name as its key, use only that array.
    if (!name.empty() && std::ranges::count(items, name, &data::Item::name) > 0) {
      std::erase_if(items, [&](const data::Item& item) { return item.name != name; });
    }
    for (data::Item& item : items) given.push_back({name, std::move(item)});
  }
  return given;
}

BoundModel::BoundModel(const ModelFile& model, const Options& options,
                       std::span<const UserData> given)
    : model_(model), scale_(options.scale), declared_(lower_declared(model, options, given)) {
  InputMatcher matcher(declared_, [&] { return lower(model, whole_model(options)); });
  for (const NamedShape& shape : options.shapes) matcher.require_known(shape.name);
  if (!given.empty()) given_for_input_ = matcher.match(given);
}

std::vector<InputData> BoundModel::feed(std::span<const UserData> given) const {
  if (given.empty() && !declared_.inputs().empty()) fail_input_count(declared_.inputs(), {}, {});
  std::vector<InputData> fed;
  for (size_t i = 0; i < given_for_input_.size(); ++i) {
    const Input& input = declared_.inputs()[i];
    const data::Item& item = given[given_for_input_[i]].item;
    auto [tensor, note] = fit(item, declared_, input, scale_);
    fed.push_back({with_keras_rank(tensor, input), item.source, std::move(note)});
  }
  return fed;
}

LowerOptions BoundModel::options_at(std::span<const ReportedShape> shapes) const {
  LowerOptions options = declared_.options();
  NameIndex feeds(options.feeds, &Feed::name);
  for (size_t i = 0; i < shapes.size(); ++i) {
    const Input& input = declared_.inputs()[i];
    // Reuse an existing feed, since a cut in the graph must keep the name that the user gave it.
    const size_t place = feeds.find(input).value_or(options.feeds.size());
    if (place == options.feeds.size())
      feeds.add(options.feeds.emplace_back(Feed{input.name}).name, place);
    options.feeds[place].shape = shapes[i];
  }
  return options;
}

std::vector<Tensor> tensors_of(std::span<const InputData> data) {
  std::vector<Tensor> tensors;
  for (const InputData& fed : data) tensors.push_back(fed.tensor);
  return tensors;
}

std::vector<ReportedShape> shapes_of(std::span<const InputData> data) {
  std::vector<ReportedShape> shapes;
  for (const InputData& fed : data) shapes.push_back(reported(to_shape(fed.tensor.extents())));
  return shapes;
}

std::vector<ReportedShape> input_shapes(const Program& program) {
  std::vector<ReportedShape> shapes;
  for (const Input& input : program.inputs()) shapes.push_back(reported(input.value.type().shape));
  return shapes;
}

}  // namespace trueshape::checking
