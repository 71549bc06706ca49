#include "train/step.h"

#include <numeric>

#include "core/autodiff/gradients.h"
#include "core/ops/control/state.h"
#include "frontends/keras/traced/annotations.h"
#include "train/data_parallel.h"
#include "train/objective/apply_gradients.h"
#include "train/objective/losses.h"
#include "train/objective/penalties.h"
#include "train/objective/traced.h"

namespace trueshape::train {
namespace {

using keras::LabelledOutput;
using keras::Measurement;
using Phase = Origin::Phase;

constexpr DType kReal = DType::kFloat32;

// Returns the symbol of this name, so that labels and inputs share the sizes that they name alike.
Dim named_size(Graph& graph, const std::string& name) {
  Symbols& symbols = graph.symbols();
  for (SymbolId id = 0; id < symbols.count(); ++id) {
    if (symbols.name(id) == name) return symbols.dim(id);
  }
  return symbols.create(name, {1, Interval::kUnbounded});
}

Value add_parameter(Graph& graph, const ReportedShape& given) {
  if (!given) return graph.parameter({kReal, std::nullopt});
  Shape shape;
  for (const ReportedDim& dim : *given) {
    const auto* number = std::get_if<int64_t>(&dim);
    shape.push_back(number ? Dim(*number) : named_size(graph, std::get<std::string>(dim)));
  }
  return graph.parameter({kReal, shape});
}

// Labels are class numbers, or rows whose largest element marks the class.
Value weights_of_classes(Value labels, const std::map<int64_t, double>& weights) {
  if (labels.rank() > 1) {
    labels = labels.dim(-1) == 1 ? ops::squeeze(labels, {-1})
                                 : ops::cast(ops::argmax(labels, -1), kReal);
  }
  const Value classes = ops::round(labels);
  Value chosen = ops::zeros_like(classes) + 1;
  for (const auto& [number, weight] : weights) {
    chosen = ops::select(ops::equal(classes, number), weight, chosen);
  }
  return chosen;
}

class StepBuilder {
 public:
  StepBuilder(const Task& task, StepGraph& step, Pass pass)
      : task_(task),
        step_(step),
        pass_(pass),
        graph_(step.graph()),
        outputs_(step.forward.program.outputs()) {}

  void build(const StepShapes& shapes) {
    graph_.main().results.clear();
    share_ = shapes.share;
    odd_size_ = shapes.odd_size;
    add_parameters(shapes);
    if (!follows_keras_step()) return;
    add_series({.name = "loss"});
    Values terms;
    for (LossTerm& loss_term : step_.loss_terms) terms.push_back(add_loss(loss_term));
    add_penalties(terms);
    if (std::ranges::count(terms, Value()) > 0) return;
    step_.loss = expand({"loss", "sum"}, [&] {
      const Value sum = std::accumulate(terms.begin() + 1, terms.end(), terms.front());
      accumulate_metric(step_.series.front(), keras::weighted_mean(sum, batch_size()));
      return sum;
    });
    for (const LossTerm& loss_term : step_.loss_terms) add_metrics(loss_term);
    if (pass_ == Pass::kTrain && step_.loss) add_update();
    if (share_ && step_.loss) share_random_numbers(graph_, *share_);
  }

 private:
  // Runs `build` as an expansion in the loss phase. Returns null after a fault.
  Value expand(Origin origin, FunctionRef<Value()> build) {
    origin.phase = Phase::kLoss;
    const auto built = graph_.expand(std::move(origin), [&] { return Values{build()}; });
    return built ? built->front() : Value();
  }

  // A model whose class has its own step would be trained differently by Keras.
  bool follows_keras_step() {
    const auto* document = task_.model.as<keras::Document>();
    if (!document) return true;
    const Json& model = keras::annotation_of(document->model);
    const Json& method = model["own_steps"][pass_ == Pass::kTrain ? "training" : "evaluation"];
    if (method.is_null()) return true;
    graph_.expand({model.at("name").as_string(), model.at("class").as_string()}, [&]() -> Values {
      fail(Code::kUnsupportedOp, "it has its own `{}`, which Trueshape does not follow",
           method.as_string());
    });
    return false;
  }

  void add_parameters(const StepShapes& shapes) {
    for (keras::TrainingTarget& target : training_targets_of(task_.compilation, outputs_)) {
      const size_t output = target.output;
      const LabelledOutput pair{
          .labels = add_parameter(graph_, shapes.labels.at(step_.loss_terms.size())),
          .predictions = outputs_[output].value,
          .mask = generation() == keras::Generation::kTfjs ? Value() : step_.forward.masks[output],
          .release = release(),
          .share = share_};
      step_.loss_terms.push_back({std::move(target), pair});
    }
    for (size_t i = 0; i < shapes.weights.size(); ++i) {
      step_.loss_terms[i].pair.weights = add_parameter(graph_, shapes.weights[i]);
    }
    first_labels_ = step_.loss_terms.empty() ? Value() : step_.loss_terms.front().pair.labels;
    for (size_t i = 0; i < shapes.layouts.size(); ++i) {
      LabelledOutput& pair = step_.loss_terms[i].pair;
      if (!shapes.layouts[i]) continue;
      if (pair.labels.rank() > 1)
        pair.labels = in_order_of(pair.predictions, pair.labels, *shapes.layouts[i]);
      if (pair.weights && pair.weights.rank() > 0)
        pair.weights = in_order_of(pair.predictions, pair.weights, *shapes.layouts[i]);
    }
  }

  const keras::Release& release() const { return task_.compilation.release; }
  keras::Generation generation() const { return release().generation(); }

  Value batch_size() const {
    const Value first = first_labels_ ? first_labels_ : graph_.main().parameters.at(0);
    return ops::size_scalar(graph_, first.rank() > 0 ? first.dim(0) : 1, kReal);
  }

  // How much this batch counts in the figure for one output's loss. Null if all count alike.
  Value weight_in_output_loss() const {
    if (release().has(keras::trait::kAveragesOutputLossesByBatch)) return {};
    const bool is_slighted = odd_size_ && release().has(keras::trait::kCountsOddBatchAsOneSample);
    return is_slighted ? batch_size() / *odd_size_ : batch_size();
  }

  std::string prefix_for(const LossTerm& loss_term) const {
    return outputs_.size() > 1 ? outputs_[loss_term.target.output].name + '_' : "";
  }

  Value add_loss(LossTerm& loss_term) {
    LabelledOutput& pair = loss_term.pair;
    const keras::Spec stated(loss_term.target.loss);
    loss_term.origin = graph_.origins().size();
    return expand({stated.name(), "loss", {pair.predictions, pair.labels}}, [&] {
      pair.predictions = ops::cast(pair.predictions, kReal);
      if (pass_ == Pass::kTrain && !task_.class_weights.empty()) {
        pair.weights =
            keras::weigh(weights_of_classes(pair.labels, task_.class_weights), pair.weights);
      }
      const Value loss = batch_loss(loss_term.loss.emplace(resolve_shorthand(stated, pair)), pair);
      if (step_.loss_terms.size() > 1) {
        accumulate_metric(add_series({prefix_for(loss_term) + "loss"}),
                          keras::weighted_mean(loss, weight_in_output_loss()));
      }
      return loss_term.target.weight == 1 ? loss : loss * loss_term.target.weight;
    });
  }

  void add_penalties(Values& terms) {
    const auto add = [&](const std::string& name, FunctionRef<Value()> penalty) {
      terms.push_back(expand({name, "regulariser"}, [&] { return ops::cast(penalty(), kReal); }));
    };
    const auto layer_of = [&](Value x) { return graph_.origins()[x.node().origin].name; };
    for (const Weight& weight : step_.forward.weights) {
      if (weight.regularizer.is_null()) continue;
      add(graph_.variables()[weight.variable].key,
          [&] { return keras::penalty(weight.regularizer, weight.value); });
    }
    for (const keras::RegularizedOutput& activity : step_.forward.activities) {
      add(layer_of(activity.output), [&] {
        const Value x = ops::cast(activity.output, kReal);
        const Value cost = keras::penalty(activity.regularizer, x);
        if (release().has(keras::trait::kSumsActivityOverBatch))
          return ops::sum_over_ranks(cost, share_);
        return ops::mean_over_ranks(
            x.rank() == 0 ? cost : cost / ops::size_scalar(graph_, x.dim(0), kReal), share_);
      });
    }
    for (const Value loss : step_.forward.added_losses) {
      add(layer_of(loss),
          [&] { return ops::mean_over_ranks(ops::mean(loss, ops::all_axes(loss)), share_); });
    }
    if (terms.empty())
      fail_with_cause(OptionId::kLoss, Code::kLossSetting,
                      "none of the model's outputs has a loss");
  }

  void add_metrics(const LossTerm& loss_term) {
    LabelledOutput unweighted = loss_term.pair;
    unweighted.weights = {};
    for (const Json& metric : loss_term.target.metrics)
      add_metric(loss_term, metric, unweighted, "");
    for (const Json& metric : loss_term.target.weighted_metrics) {
      add_metric(loss_term, metric, loss_term.pair, "weighted_");
    }
  }

  void add_metric(const LossTerm& loss_term, const Json& metric, const LabelledOutput& pair,
                  std::string_view qualifier) {
    const keras::Spec spec(metric);
    const std::string stem = name_of_metric(spec);
    // In an .h5 file, the metric's name already starts with the output's name.
    const std::string prefix = stem.starts_with(prefix_for(loss_term)) ? "" : prefix_for(loss_term);
    std::string name = prefix + stem;
    for (int n = 0; series_names_.contains(name); ++n) {
      name = n == 0 ? fmt::format("{}{}{}", prefix, qualifier, stem)
                    : fmt::format("{}{}{}_{}", prefix, qualifier, stem, n);
    }
    const size_t earlier = graph_.faults().size();
    expand({stem, "metric", {pair.predictions, pair.labels}}, [&] {
      const Measurement measurement =
          spec.is_traced() ? traced_metric(spec, pair, std::string(kAccumulatorPrefix) + name)
                           : measure(spec, pair);
      accumulate_metric(add_series({.name = name, .lower_is_better = measurement.lower_is_better}),
                        measurement);
      return measurement.sums;
    });
    for (Fault& fault : std::span(graph_.faults()).subspan(earlier)) {
      if (fault.finding.code != Code::kUnsupportedOp || task_.has_chosen_metrics) continue;
      fault.finding.code = Code::kLossSetting;
      fault.finding.severity = Severity::kWarning;
      fault.finding.message += ", so it is not reported";
    }
  }

  MetricSeries& add_series(MetricSeries series) {
    series_names_.insert(series.name);
    return step_.series.emplace_back(std::move(series));
  }

  void accumulate_metric(MetricSeries& series, const Measurement& measurement) {
    const std::optional<Extents> extents = static_extents(measurement.sums.shape());
    if (!extents) throw TypeNotKnown();
    series.key = std::string(kAccumulatorPrefix) + series.name;
    series.result = measurement.result;
    series.each = measurement.each;
    const VariableId id =
        graph_.add_variable({.key = series.key,
                             .initial = StoredTensor(Tensor(DType::kFloat64, *extents)),
                             .changes = true});
    const Value sums = ops::sum_over_ranks(ops::cast(measurement.sums, DType::kFloat64), share_);
    ops::write_variable(
        id, measurement.is_running_figure ? sums : ops::read_variable(graph_, id) + sums);
  }

  void add_update() {
    const std::vector<Weight>& weights = step_.forward.weights;
    std::vector<size_t> trained;
    Values sources;
    for (size_t i = 0; i < weights.size(); ++i) {
      if (!weights[i].is_trained) continue;
      trained.push_back(i);
      sources.push_back(weights[i].value);
    }
    const size_t earlier = graph_.faults().size();
    const Block forward = graph_.main();
    const keras::Optimizer optimizer(task_.compilation.optimizer, generation());
    const keras::LossScale scale(optimizer, task_.resumed, graph_);
    // Every rank holds the whole batch's loss and the gradients are summed, so divide by the ranks.
    Value seed = ops::scalar_like(step_.loss, share_ ? 1.0 / share_->active_ranks : 1);
    if (scale.factor()) seed = seed * scale.factor();
    Values gradients = autodiff::gradients(forward, Values{step_.loss}, Values{seed}, sources);
    if (graph_.faults().size() > earlier) return;
    if (share_) gradients = sum_gradients(graph_, std::move(gradients), *share_);

    std::vector<keras::WeightWithGradient> trained_weights;
    for (size_t i = 0; i < trained.size(); ++i) {
      const Weight& weight = weights[trained[i]];
      if (gradients[i]) {
        trained_weights.push_back(
            {weight.name, weight.variable, weight.value, gradients[i], weight.constraint});
      } else {
        step_.unreached.push_back(trained[i]);
      }
    }
    if (trained_weights.empty()) return;
    graph_.expand({std::string(optimizer.rule().name), "optimizer", {}, Phase::kUpdate}, [&] {
      if (optimizer.rule().name == "Nadam" &&
          optimizer.family() == keras::OptimizerFamily::kKeras2) {
        graph_.note(
            release().warning("departs from the published Nadam in the first steps",
                              "`optimizers.legacy.Nadam` and Keras 3 follow the published rule"));
      }
      apply_gradients(optimizer, std::move(trained_weights), task_.resumed, scale);
      return Values();
    });
  }

  const Task& task_;
  StepGraph& step_;
  Pass pass_;
  std::optional<ops::BatchShard> share_;
  std::optional<int64_t> odd_size_;
  Value first_labels_;  // as they are given, with their samples first
  Graph& graph_;
  std::unordered_set<std::string> series_names_;
  const std::vector<Port>& outputs_;
};

}  // namespace

double MetricSeries::value(const State& state) const {
  return result(state.variables.find(key)->second.values<double>());
}

Figure MetricSeries::figure(const State& state) const {
  if (!each) return {name, value(state)};
  return {name, value(state), each(state.variables.find(key)->second.values<double>())};
}

StepGraph build_step(const Task& task, const StepShapes& shapes, Pass pass) {
  StepGraph step{lower_forward(task, shapes.inputs, pass)};
  step.forward_faults = step.graph().faults().size();
  StepBuilder(task, step, pass).build(shapes);
  return step;
}

}  // namespace trueshape::train
