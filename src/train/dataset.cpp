#include "train/dataset.h"

#include "check/matching.h"
#include "core/base/elements.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "io/containers/csv/table.h"
#include "io/data/fit.h"
#include "train/labelled.h"
#include "train/objective/losses.h"
#include "train/ranks/ranks.h"

namespace trueshape::train {
namespace {

namespace fs = std::filesystem;
using checking::UserData;

// Labels or weights, before they have been matched with a training target.
struct UnmatchedColumn {
  std::string name;  // given by the user
  std::string key;   // in its file
  Column column;
};

// The first sample is enough to match an array with an input, and is quick to convert.
std::vector<UserData> first_samples(std::vector<UserData> given) {
  for (UserData& one : given) {
    Tensor& tensor = one.item.tensor;
    if (tensor.rank() > 0 && tensor.extent(0) > 1) tensor = tensor.rows(0, 1);
  }
  return given;
}

// The whole array of which `fed` is the first sample. Numbers become floats batch by batch.
Column whole_array(const checking::InputData& fed, const Tensor& whole, const Input& input) {
  Extents extents = fed.tensor.extents();
  if (!extents.empty() && whole.rank() > 0) extents.front() = whole.extent(0);
  const DType dtype = fed.tensor.dtype();
  const Tensor array =
      is_float(dtype) ? whole : data::fit_dtype(whole, {input.name, dtype}, fed.source);
  return Column::of(fed.source, array.reshaped(extents), dtype);
}

// A table's row may hold a picture or a sequence, written out flat.
void unflatten(Column& column, const Input& input) {
  if (input.value.is_opaque() || input.value.rank() < 3) return;
  Shape shape = input.value.shape();
  shape.front() = column.array.extent(0);
  if (product(shape) != column.array.size()) return;
  column = Column::of(column.source, column.array.reshaped(*static_extents(shape)), column.dtype);
}

std::vector<UnmatchedColumn> unmatched_columns_of(std::span<const UserData> all) {
  std::vector<UnmatchedColumn> unmatched_columns;
  for (const auto& [name, item] : all) {
    Column column = Column::of(item.source, data::fit(item, {}).tensor);
    if (item.kind == data::Item::Kind::kTable) column.header = csv::read_header(item.file);
    unmatched_columns.push_back({name, item.name, std::move(column)});
  }
  return unmatched_columns;
}

std::string names_of(std::span<const Port> outputs) {
  std::vector<std::string> names;
  for (const Port& output : outputs) names.push_back(fmt::format("`{}`", output.name));
  return fmt::to_string(fmt::join(names, ", "));
}

// By the user's names, then by the keys in the files, and then in order.
std::vector<Column> share_out(const std::vector<UnmatchedColumn>& unmatched_columns,
                              std::span<const Port> outputs, OptionId option) {
  const std::string_view noun = option == OptionId::kLabels ? "labels" : "sample weights";
  if (unmatched_columns.size() != outputs.size()) {
    throw Error(about_option(
        option,
        {.code = unmatched_columns.empty() ? Code::kUsage : Code::kLabelShape,
         .message = fmt::format("{} {} a loss ({}), but the {} are {}",
                                count_of(std::ssize(outputs), "output"),
                                outputs.size() == 1 ? "has" : "have", names_of(outputs), noun,
                                count_of(std::ssize(unmatched_columns), "array")),
         .arguments = {{"expected", std::ssize(outputs)}, {"found", std::ssize(unmatched_columns)}},
         .suggestions = {suggest(outputs.size() == 1
                                     ? "give one array with {}"
                                     : "with {}, give an array for each of them, by name",
                                 action::SetOption{option})}}));
  }
  std::vector<const UnmatchedColumn*> chosen(outputs.size());
  std::vector<const UnmatchedColumn*> unnamed;
  const NameIndex names = NameIndex::of_ports(outputs);
  for (const UnmatchedColumn& unmatched : unmatched_columns) {
    const std::string& name = unmatched.name.empty() ? unmatched.key : unmatched.name;
    const std::optional<size_t> output = names.find(name);
    if (output && chosen[*output] == nullptr) {
      chosen[*output] = &unmatched;
    } else if (unmatched.name.empty() && (outputs.size() == 1 || !checking::is_chosen_key(name))) {
      unnamed.push_back(&unmatched);
    } else {
      fail_with_cause(name, Code::kInputName,
                      "{} are given for `{}`, but there must be an array for each of {}", noun,
                      name, names_of(outputs));
    }
  }
  std::vector<Column> columns;
  columns.reserve(chosen.size());
  auto next = unnamed.begin();
  for (const UnmatchedColumn* unmatched : chosen)
    columns.push_back((unmatched ? unmatched : *next++)->column);
  return columns;
}

// The user cannot choose the form of labels that come from folders or from one column, so they
// take the form that the loss wants.
Column in_form_for(const Labelled& labelled, const keras::TrainingTarget& target,
                   const Port& output) {
  const Tensor& numbers = labelled.labels;
  const keras::Spec loss(target.loss);
  const keras::LossRule* rule = keras::find_loss(loss);
  const Value predictions = output.value;
  if (loss.is_traced() && labelled.classes.size() > 2) {
    fail_with_cause(
        labelled.label_source, Code::kUsage,
        "{} names classes, and the loss `{}` does not say whether it takes their numbers "
        "or one-hot rows; give the labels as an array",
        labelled.label_source, loss.name());
  }
  if (rule == nullptr || predictions.is_opaque() || predictions.rank() != 2 ||
      predictions.dim(1) == 1 || !predictions.dim(1).is_constant() ||
      !is_integer(numbers.dtype())) {
    return Column::of(labelled.label_source, numbers);
  }
  using enum keras::LossRule::Labels;
  const bool is_named = !labelled.classes.empty();
  const int64_t width = is_named ? std::ssize(labelled.classes) : predictions.dim(1).value();
  const auto [lowest, highest] = std::ranges::minmax(numbers.values<int64_t>());
  const bool wants_rows = rule->labels == kOneHot || (is_named && rule->labels <= kYesOrNo);
  if (!wants_rows || lowest < 0 || highest >= width)
    return Column::of(labelled.label_source, numbers);
  return {.source = labelled.label_source,
          .shape = reported(Shape{numbers.size(), width}),
          .load = [numbers, width](int64_t sample) {
            Tensor row(DType::kFloat32, {1, width});
            store(row, load<int64_t>(numbers, sample), 1.0);
            return row;
          }};
}

Column placeholder_labels(const keras::TrainingTarget& target, const Port& output) {
  using enum keras::LossRule::Labels;
  ReportedShape shape = reported(output.value.type().shape);
  const keras::LossRule* rule = keras::find_loss(keras::Spec(target.loss));
  if (shape && !shape->empty() && rule && rule->labels >= kClassNumbers) shape->pop_back();
  return {"the labels", shape};
}

class DatasetReader {
 public:
  DatasetReader(const Task& task, const Options& options, std::span<const std::string> classes,
                std::shared_ptr<const checking::BoundModel> bound_model = nullptr,
                LabelLayouts layouts = {})
      : task_(task),
        options_(options),
        known_classes_(classes),
        dataset_{std::move(bound_model), std::move(layouts)} {}

  Dataset read(const Samples& samples, std::optional<std::span<const NamedShape>> label_shapes) {
    read_inputs(samples);
    const std::vector<Port>& outputs = dataset_.bound_model->declared().outputs();
    // A model without a loss is refused once it is known which would suit its labels.
    keras::Compilation compilation = task_.compilation;
    if (compilation.loss.is_null() && (labelled_ || !samples.labels.empty() || label_shapes)) {
      compilation.loss = "crossentropy";
    }
    dataset_.targets = training_targets_of(compilation, outputs);
    std::vector<Port> judged;
    judged.reserve(dataset_.targets.size());
    for (const keras::TrainingTarget& target : dataset_.targets)
      judged.push_back(outputs[target.output]);

    std::vector<UnmatchedColumn> labels = read_labels(samples, judged);
    for (const auto& [name, shape] : label_shapes.value_or(std::span<const NamedShape>())) {
      labels.push_back({name, "", {kSourceOfLabelShape, shape}});
    }
    if (labelled_ && !judged.empty() && (labels.empty() || !samples.label_column.empty())) {
      labels.push_back({.column = labels_of(*labelled_, judged.front())});
    }
    if (labels.empty() && label_shapes) {
      for (const keras::TrainingTarget& target : dataset_.targets)
        labels.push_back({.column = placeholder_labels(target, outputs[target.output])});
    }
    dataset_.labels = share_out(labels, judged, OptionId::kLabels);
    std::vector<UnmatchedColumn> weights =
        unmatched_columns_of(checking::read_data(samples.weights, "weights"));
    if (weights.size() == 1 && weights.front().name.empty())
      weights.resize(judged.size(), UnmatchedColumn(weights.front()));
    if (!weights.empty()) dataset_.weights = share_out(weights, judged, OptionId::kSampleWeights);
    for (std::vector<Column>* columns : {&dataset_.labels, &dataset_.weights}) {
      for (size_t i = 0; i < columns->size(); ++i) {
        if (const auto& layout = dataset_.layouts[dataset_.targets[i].output])
          put_samples_first((*columns)[i], *layout);
      }
    }
    return std::move(dataset_);
  }

 private:
  // A column of any other shape stays as it is, for the check to speak of.
  void put_samples_first(Column& column, const LabelLayout& layout) const {
    const auto input = std::ranges::find_if(dataset_.inputs, &Column::has_rows);
    if (input == dataset_.inputs.end() || !column.has_rows() || column.load) return;
    if (column.array) {
      const Tensor arranged =
          input->rows() ? with_samples_first(column.array, layout, *input->rows()) : Tensor();
      if (!arranged) return;
      column = Column::of(column.source, arranged, column.dtype);
    } else if (std::ssize(*column.shape) > layout.axis) {
      // Without values, the output's own shape is the one to go by.
      std::vector<ReportedDim>& shape = *column.shape;
      const auto* size = std::get_if<int64_t>(&shape[layout.axis]);
      if (!layout.steps || (size && *size % *layout.steps != 0)) return;
      const ReportedDim samples = size ? ReportedDim(*size / *layout.steps) : input->shape->front();
      shape[layout.axis] = *layout.steps;
      if (layout.order == LabelLayout::Order::kBatchAlone) shape.erase(shape.begin() + layout.axis);
      shape.insert(shape.begin(), samples);
    }
    column.layout = layout;
  }

  Column labels_of(const Labelled& labelled, const Port& output) const {
    Column column = in_form_for(labelled, dataset_.targets.front(), output);
    if (known_classes_.empty()) column.named_classes = std::ssize(labelled.classes);
    return column;
  }

  std::vector<UnmatchedColumn> read_labels(const Samples& samples, std::span<const Port> judged) {
    const std::vector<UserData> given = checking::read_data(samples.labels, "label");
    // A dataset has one list of classes.
    if (given.size() != 1 || judged.size() != 1) return unmatched_columns_of(given);
    const std::optional<int64_t> rows =
        dataset_.inputs.empty() ? std::nullopt : dataset_.inputs.front().rows();
    const std::optional<Labelled> named =
        read_named_labels(given.front().item, rows, known_classes_);
    if (!named) return unmatched_columns_of(given);
    dataset_.classes = named->classes;
    dataset_.adjustments.push_back(named->description);
    return {{.name = given.front().name, .column = labels_of(*named, judged.front())}};
  }

  std::vector<UserData> read_given(const Samples& samples) {
    std::vector<UserData> given;
    for (const Data& input : samples.inputs) {
      const auto* path = std::get_if<fs::path>(&input.source);
      std::error_code unreadable;
      if (path && !labelled_ && fs::is_directory(*path, unreadable)) {
        labelled_ = read_image_folder(*path, known_classes_,
                                      task_.threads.value_or(Ranks::world().cores()));
      } else if (path && !labelled_ && !samples.label_column.empty()) {
        labelled_ = read_labelled_table(*path, samples.label_column, known_classes_);
      } else {
        std::ranges::move(checking::read_data({&input, 1}), std::back_inserter(given));
        if (!path && input.name.empty())
          given.back().item.source = fmt::format("input {}", given.size());
        continue;
      }
      given.push_back({input.name, labelled_->input});
      dataset_.classes = labelled_->classes;
      dataset_.adjustments.push_back(labelled_->description);
    }
    return given;
  }

  void read_inputs(const Samples& samples) {
    const std::vector<UserData> given = read_given(samples);
    if (!dataset_.bound_model) {
      dataset_.bound_model = std::make_shared<checking::BoundModel>(task_.model, options_, given);
      dataset_.layouts = find_label_layouts(*dataset_.bound_model);
    }
    const std::vector<Input>& inputs = dataset_.bound_model->declared().inputs();
    if (given.empty()) {
      for (const Input& input : inputs) {
        dataset_.inputs.push_back({input.name, reported(input.value.type().shape)});
      }
      return;
    }
    std::unordered_map<std::string_view, const data::Item*> by_source;
    for (const UserData& one : given) by_source.emplace(one.item.source, &one.item);
    for (const checking::InputData& fed : dataset_.bound_model->feed(first_samples(given))) {
      dataset_.inputs.push_back(
          column_for(inputs[dataset_.inputs.size()], fed, *by_source.at(fed.source)));
      if (!fed.adjustment.empty()) dataset_.adjustments.push_back(fed.adjustment);
    }
  }

  Column column_for(const Input& input, const checking::InputData& fed,
                    const data::Item& item) const {
    const bool is_labelled = labelled_ && labelled_->input.source == item.source;
    if (item.kind == data::Item::Kind::kArray) {
      Column column = whole_array(fed, item.tensor, input);
      if (is_labelled) unflatten(column, input);
      if (is_labelled) column.header = labelled_->header;
      return column;
    }
    if (!is_labelled) {
      Column column = Column::of(fed.source, fed.tensor, fed.tensor.dtype());
      if (item.kind == data::Item::Kind::kTable && column.dtype != DType::kString)
        column.header = csv::read_header(item.file);
      return column;
    }
    if (fed.tensor.rank() == 0 || fed.tensor.extent(0) != 1) {
      fail_with_cause(fed.source, Code::kInputShape, "`{}` takes one image at a time, not a batch",
                      input.name);
    }
    // Where the model leaves the size free, the first image sets it.
    const data::TensorSpec wanted{input.name, fed.tensor.dtype(),
                                  reported(to_shape(fed.tensor.extents()))};
    Column column{fed.source, wanted.shape, wanted.dtype};
    column.shape->front() = std::ssize(labelled_->images);
    column.load = [images = labelled_->images, wanted, scale = options_.scale](int64_t sample) {
      return data::fit(data::read_file(images[sample]).front(), wanted, scale).tensor;
    };
    return column;
  }

  const Task& task_;
  const Options& options_;
  std::span<const std::string> known_classes_;
  std::optional<Labelled> labelled_;
  Dataset dataset_;
};

}  // namespace

Column Column::of(std::string source, const Tensor& array, DType dtype) {
  return {std::move(source), reported(to_shape(array.extents())), dtype, array};
}

std::optional<int64_t> Column::rows() const {
  const auto* count = has_rows() ? std::get_if<int64_t>(&shape->front()) : nullptr;
  return count ? std::optional(*count) : std::nullopt;
}

StepShapes Dataset::shapes_at(const std::optional<ReportedDim>& batch) const {
  const auto shapes_of = [&](const std::vector<Column>& some) {
    std::vector<ReportedShape> shapes;
    for (const Column& column : some) {
      ReportedShape& shape = shapes.emplace_back(column.shape);
      if (batch && column.has_rows()) shape->front() = *batch;
    }
    return shapes;
  };
  StepShapes shapes{bound_model->options_at(shapes_of(inputs)), shapes_of(labels),
                    shapes_of(weights)};
  for (const Column& column : labels) shapes.layouts.push_back(column.layout);
  return shapes;
}

std::vector<const Column*> Dataset::columns() const {
  std::vector<const Column*> all;
  for (const std::vector<Column>* some : {&inputs, &labels, &weights}) {
    for (const Column& column : *some) all.push_back(&column);
  }
  return all;
}

std::optional<int64_t> Dataset::declared_batch() const {
  for (const Input& input : bound_model->declared().inputs()) {
    if (input.value.is_opaque() || input.value.rank() == 0) continue;
    const Dim& batch = input.value.dim(0);
    if (batch.is_constant() && batch.value() > 0) return batch.value();
  }
  return std::nullopt;
}

Dataset read_dataset(const Task& task, const Options& options, const Samples& samples,
                     std::span<const std::string> classes) {
  if (samples.inputs.empty()) {
    throw Error(about_option(OptionId::kInputs,
                             {.code = Code::kUsage,
                              .message = "there is no data",
                              .suggestions = {suggest("give {}", action::GiveInput{})}}));
  }
  return DatasetReader(task, options, classes).read(samples, std::nullopt);
}

void require_same_column_order(const Dataset& training, const Dataset& validation) {
  const std::vector<const Column*> ours = training.columns();
  const std::vector<const Column*> theirs = validation.columns();
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
    const auto [wanted, found] = std::ranges::mismatch(ours[i]->header, theirs[i]->header);
    if (found == theirs[i]->header.end() ||
        !std::ranges::is_permutation(ours[i]->header, theirs[i]->header))
      continue;
    fail_with_cause(theirs[i]->source, Code::kBadFile,
                    "{} has the column `{}` where {} has `{}`; put them in the same order",
                    theirs[i]->source, *found, ours[i]->source, *wanted);
  }
}

Dataset read_next_batch(const Task& task, const Options& options, const Samples& batch,
                        std::shared_ptr<const checking::BoundModel> earlier, LabelLayouts layouts) {
  return DatasetReader(task, options, {}, std::move(earlier), std::move(layouts))
      .read(batch, std::nullopt);
}

Dataset dataset_from_shapes(const Task& task, const Options& options, const Samples& samples,
                            std::span<const NamedShape> label_shapes) {
  return DatasetReader(task, options, {}).read(samples, label_shapes);
}

}  // namespace trueshape::train
