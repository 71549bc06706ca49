#include "train/task.h"

#include "core/base/places.h"
#include "frontends/keras/edits.h"
#include "train/objective/loss_scale.h"
#include "train/objective/losses.h"
#include "train/objective/metrics.h"
#include "train/objective/saved_state.h"
#include "train/objective/stored_names.h"

namespace trueshape::train {
namespace {

Json spell_for(const keras::Document* document, const Json& optimizer) {
  if (!document) return spell_optimizer(optimizer, keras::OptimizerFamily::kKeras3, {});
  const keras::OptimizerFamily family = native_optimizer_family(*document);
  if (!keras::computes_in_mixed_float16(*document))
    return spell_optimizer(optimizer, family, document->keys);
  // Inside the loss-scaling wrapper, the optimizer is serialised as in a .keras file.
  return with_loss_scaling(spell_optimizer(optimizer, family, keras::WeightKeys::kByPath),
                           *document);
}

// Parses an option's text, a name or JSON. Throws unless `is_known` accepts everything it names.
Json parse_choice(const std::string& text, OptionId option, bool (*is_known)(const keras::Spec&)) {
  try {
    const bool is_json = text.starts_with('{') || text.starts_with('[');
    Json choice = is_json ? Json::parse(Bytes("its JSON", text)) : Json(text);
    keras::for_each_spec(choice, [&](const keras::Spec& spec) {
      if (!is_known(spec)) fail(Code::kUsage, "Keras has none that is called `{}`", spec.name());
    });
    return choice;
  } catch (const Error& error) {
    throw Error(about_option(
        option, {.code = Code::kUsage,
                 .message = fmt::format("in the {}: {}", name_of(option), error.what()),
                 .help = "docs/training.md lists the losses, metrics and optimizers"}));
  }
}

bool is_known_loss(const keras::Spec& spec) {
  return spec.is_traced() || keras::find_loss(spec) != nullptr || spec.key() == "crossentropy";
}

bool is_known_optimizer(const keras::Spec& spec) {
  return keras::find_update_rule(spec) != nullptr || spec.key() == "momentum";
}

void choose_metrics(Task& task, std::span<const std::string> chosen) {
  Json::Array all;
  for (const std::string& text : chosen) {
    const Json choice = parse_choice(text, OptionId::kMetrics, keras::is_known_metric);
    if (chosen.size() == 1 && choice.is_object() && !keras::is_description(choice)) {
      task.compilation.metrics = choice;
      return;
    }
    all.push_back(choice);
  }
  // The list is nested, so that it is not read as one metric for each output.
  task.compilation.metrics = Json::Array{Json(all)};
}

void resume(Task& task, const keras::Document& document) {
  const keras::Optimizer optimizer(task.compilation.optimizer, document.generation);
  if (std::optional<keras::OptimizerState> state = read_state(document, optimizer)) {
    task.resumed = std::move(*state);
  } else {
    task.adjustments.emplace_back(
        "the saved optimizer state does not fit the trainable weights, so the optimizer starts "
        "anew");
  }
}

void choose_optimizer(Task& task, const Objective& objective) {
  const keras::Document* document = task.model.as<keras::Document>();
  Json& optimizer = task.compilation.optimizer;
  if (!objective.optimizer.empty()) {
    optimizer = spell_for(
        document, parse_choice(objective.optimizer, OptionId::kOptimizer, is_known_optimizer));
  } else if (optimizer.is_null()) {
    optimizer = default_optimizer(document);
    task.adjustments.emplace_back("the model names no optimizer, so it gets RMSprop, as in Keras");
  } else {
    resume(task, *document);
    // A name means Keras 2's newer optimizer, which settings such as a new rate have to say.
    if (optimizer.is_string() && document->generation == keras::Generation::kKeras2)
      optimizer = spell_for(document, optimizer);
  }
  if (!objective.learning_rate) return;
  if (!(*objective.learning_rate >= 0)) {
    fail_with_cause(OptionId::kLearningRate, Code::kUsage, "the learning rate cannot be negative");
  }
  optimizer = keras::with_learning_rate(optimizer, *objective.learning_rate);
}

void explain_doubtful_names(Task& task, const keras::Document& document,
                            const Objective& objective) {
  if (document.keys == keras::WeightKeys::kByPath) return;
  const auto explain = [&](const keras::Spec& spec) {
    if (!keras::is_often_redefined(spec)) return;
    task.adjustments.push_back(fmt::format(
        "the file holds only the name `{}`, which is taken for Keras's own, as Keras takes it",
        spec.name()));
  };
  if (objective.loss.empty()) keras::for_each_spec(task.compilation.loss, explain);
  if (objective.metrics.empty()) keras::for_each_spec(task.compilation.metrics, explain);
}

void replace_head(Task& task, int64_t classes) {
  auto* document = task.model.as<keras::Document>();
  if (!document)
    fail_with_cause(OptionId::kClasses, Code::kUsage,
                    "a new number of classes needs a Keras model, and this is a graph");
  const keras::Architecture architecture(*document);
  const keras::Layer* head = keras::find_head(architecture.model(), 0);
  if (head == nullptr || document->lower({}).outputs().size() != 1 || classes < 1) {
    fail_with_cause(
        OptionId::kClasses, Code::kUsage,
        "a new number of classes needs a model with one output, whose last weights are those of a "
        "Dense layer or a convolution");
  }
  keras::resize_head(*document, 0, classes);
  task.adjustments.push_back(
      fmt::format("`{}` is replaced by a new layer of {}", head->name, count_of(classes, "unit")));
}

}  // namespace

Json default_optimizer(const keras::Document* document) { return spell_for(document, "rmsprop"); }

void choose_loss(Task& task, const Json& loss) {
  const keras::Document* document = task.model.as<keras::Document>();
  task.compilation.loss = keras::spell_loss(loss, document ? document->keys : keras::WeightKeys());
}

Task make_task(const ModelFile& model, const Objective& objective, Pass pass,
               std::optional<int> threads) {
  Task task{.model = model,
            .has_chosen_metrics = !objective.metrics.empty(),
            .has_new_head = objective.classes.has_value(),
            .frozen = objective.frozen,
            .class_weights = objective.class_weights,
            .threads = threads};
  if (objective.classes) replace_head(task, *objective.classes);
  if (const keras::Document* document = task.model.as<keras::Document>()) {
    task.compilation = read_compilation(*document);
    explain_doubtful_names(task, *document, objective);
  }
  if (!objective.loss.empty())
    choose_loss(task, parse_choice(objective.loss, OptionId::kLoss, is_known_loss));
  if (!objective.loss_weights.empty())
    task.compilation.loss_weights = Json::parse(Bytes("the loss weights", objective.loss_weights));
  if (task.has_chosen_metrics) choose_metrics(task, objective.metrics);
  if (pass == Pass::kTrain) choose_optimizer(task, objective);
  return task;
}

}  // namespace trueshape::train
