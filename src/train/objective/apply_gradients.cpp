#include "train/objective/apply_gradients.h"

#include "core/ops/control/state.h"
#include "train/objective/labelled_output.h"
#include "train/objective/penalties.h"
#include "train/objective/schedules.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value is_multiple_of(Value count, int64_t period) {
  return equal(binary(Binary::Function::kFloorMod, count + 1, scalar_like(count, period)), 0);
}

// Selects `fresh` where the condition holds, and `old` elsewhere. A null condition always holds.
Value only_where(Value condition, Value fresh, Value old) {
  return condition ? select(condition, fresh, old) : fresh;
}

// Applies `function` to a gradient as Keras does. TensorFlow keeps the gradient of an embedding as
// a row for each lookup, so the function is applied before the rows of one id are summed.
Value map_lookups(Value gradient, FunctionRef<Value(Value)> function) {
  if (!is_sparse(gradient)) return function(gradient);
  const Node& node = gradient.node();
  if (node.as<SumOverRanks>())
    return gradient.graph().add(node.op, {map_lookups(node.inputs[0], function)}).output();
  if (node.as<Binary>())
    return map_lookups(node.inputs[0], function) + map_lookups(node.inputs[1], function);
  return gradient.graph().add(node.op, {function(node.inputs[0]), node.inputs[1]}).output();
}

void clip_gradients(std::vector<WeightWithGradient>& trained_weights, const Settings& config,
                    OptimizerFamily family) {
  const double largest = config.number("clipvalue", 0);
  const double longest = config.number("clipnorm", 0);
  const double longest_of_all = config.number("global_clipnorm", 0);
  const auto squares_of = [](Value gradient) {
    return total(map_lookups(gradient, [](Value x) { return square(x); }));
  };
  const auto shrinkage = [](Value squares, double limit) {
    return limit / maximum(sqrt(squares), limit);
  };
  const auto scaled = [](Value gradient, Value factor) {
    return map_lookups(gradient, [&](Value x) { return x * factor; });
  };
  for (WeightWithGradient& trained : trained_weights) {
    Value& gradient = trained.gradient;
    if (largest > 0)
      gradient = map_lookups(gradient, [&](Value x) { return clip(x, -largest, largest); });
    if (longest > 0) gradient = scaled(gradient, shrinkage(squares_of(gradient), longest));
  }
  if (longest_of_all <= 0) return;
  Value squares = scalar_like(trained_weights.front().gradient, 0);
  for (const WeightWithGradient& trained : trained_weights)
    squares = squares + squares_of(trained.gradient);
  const Value factor = shrinkage(squares, longest_of_all);
  for (WeightWithGradient& trained : trained_weights) {
    // In Keras 3, this multiplication sums a sparse gradient's lookups into a dense gradient.
    Value& gradient = trained.gradient;
    gradient = family == OptimizerFamily::kKeras3 ? gradient * factor : scaled(gradient, factor);
  }
}

class OptimizerStep {
 public:
  OptimizerStep(const Optimizer& optimizer, const OptimizerState& resumed, Graph& graph,
                DType dtype)
      : optimizer_(optimizer),
        config_(optimizer.config()),
        resumed_(resumed),
        graph_(graph),
        dtype_(dtype),
        iterations_(add_optimizer_variable(std::string(kIterationsKey), DType::kInt64, {}, 0)),
        updates_(iterations_.old) {}

  void run(std::vector<WeightWithGradient>& trained_weights, const LossScale& scale) {
    for (WeightWithGradient& trained : trained_weights)
      trained.gradient = cast(trained.gradient, dtype_);
    if (scale.factor()) unscale(trained_weights, scale);
    if (optimizer_.accumulation_steps() > 1) accumulate(trained_weights);
    clip_gradients(trained_weights, config_, optimizer_.family());
    rate_ = learning_rate();
    const auto extend_product = [&](Value factor) {
      const OptimizerVariable product =
          add_optimizer_variable(std::string(kProductKey), dtype_, {}, 1);
      write(product, only_where(is_due_, product.old * factor, product.old));
      return product.old;
    };
    const bool is_loaded = !resumed_.empty() && !resumed_.contains(kProductKey);
    const Update update =
        optimizer_.rule().prepare({rate_, cast(updates_, dtype_) + 1, config_, optimizer_.family(),
                                   extend_product, std::ssize(trained_weights), is_loaded});
    config_.ignore({"ema_momentum", "ema_overwrite_frequency"});
    for (const WeightWithGradient& trained : trained_weights) {
      const std::string op = fmt::format("{} update", optimizer_.rule().name);
      graph_.expand({graph_.variables()[trained.variable].key, op, {}, Origin::Phase::kUpdate},
                    [&] {
                      move(trained, &trained - trained_weights.data(), update);
                      return Values();
                    });
    }
    // Keras 3 does not count a skipped step. The other families do.
    const Value is_counted = optimizer_.family() == OptimizerFamily::kKeras3 ? counts_ : Value();
    write_variable(iterations_.id, only_where(is_counted, iterations_.old + 1, iterations_.old));
    config_.reject_unread();
  }

 private:
  OptimizerVariable add_optimizer_variable(std::string key, DType dtype, const Extents& extents,
                                           double initial) const {
    return keras::add_optimizer_variable(graph_, resumed_, std::move(key), dtype, extents, initial);
  }

  void write(const OptimizerVariable& variable, Value fresh) const {
    write_variable(variable.id, only_where(counts_, fresh, variable.old));
  }

  void unscale(std::vector<WeightWithGradient>& trained_weights, const LossScale& scale) {
    Values gradients;
    for (WeightWithGradient& trained : trained_weights) {
      gradients.push_back(trained.gradient);
      trained.gradient =
          map_lookups(trained.gradient, [&](Value x) { return x / cast(scale.factor(), dtype_); });
    }
    counts_ = scale.adapt_to(gradients);
  }

  OptimizerVariable add_optimizer_variable(std::string_view name,
                                           const WeightWithGradient& trained) const {
    for (const std::vector<SlotRule>& group : optimizer_.slots()) {
      const auto slot = std::ranges::find(group, name, &SlotRule::name);
      if (slot == group.end()) continue;
      const Extents extents = *optimizer_.slot_extents(*slot, trained.name, extents_of(trained));
      return add_optimizer_variable(slot_key(name, trained.name), dtype_, extents, slot->initial);
    }
    throw std::logic_error("an optimizer uses a slot that it does not declare");
  }

  static Extents extents_of(const WeightWithGradient& trained) {
    return *static_extents(trained.weight.shape());
  }

  // Returns a mask of the elements to update, or null to update the whole weight. Most legacy
  // optimizers do not change the rows of an embedding that were not looked up.
  Value lazily_moved(Value gradient) const {
    const std::string_view name = optimizer_.rule().name;
    const bool is_lazy = name == "RMSprop" ? config_.number("momentum", 0) != 0 : name != "Adam";
    if (optimizer_.family() != OptimizerFamily::kLegacy || !is_lazy || !is_sparse(gradient))
      return {};
    return greater(map_lookups(gradient, [](Value rows) { return zeros_like(rows) + 1; }), 0);
  }

  // Gradient accumulation: the weights are updated every few steps, by those steps' mean gradient.
  void accumulate(std::vector<WeightWithGradient>& trained_weights) {
    const int64_t steps = optimizer_.accumulation_steps();
    is_due_ = is_multiple_of(iterations_.old, steps);
    updates_ = iterations_.old / steps;
    for (WeightWithGradient& trained : trained_weights) {
      const OptimizerVariable gathered = add_optimizer_variable(kAccumulatorSlot, trained);
      const Value sum = gathered.old + trained.gradient;
      trained.gradient = sum / steps;
      write(gathered, select(is_due_, 0, sum));
    }
  }

  Value learning_rate() const {
    const Value step = cast(iterations_.old, dtype_);
    const Json& stated = optimizer_.rate();
    const Value rate =
        optimizer_.has_schedule()
            ? scheduled_rate(stated, step)
            : add_optimizer_variable(std::string(kRateKey), dtype_, {}, stated.as_number()).old;
    // Nadam gives `decay` a different meaning: it is the decay of the momentum schedule.
    if (optimizer_.family() >= OptimizerFamily::kKeras2 || optimizer_.rule().name == "Nadam")
      return rate;
    const double decay = config_.number("decay", 0);
    return decay == 0 ? rate : rate / (1 + step * decay);
  }

  Value decayed(Value weight, bool suits_muon) const {
    const double usual = optimizer_.rule().default_weight_decay;
    double decay = config_.number("weight_decay", usual);
    if (optimizer_.rule().name == "Muon") {
      const double for_the_rest = config_.number("adam_weight_decay", usual);
      if (!suits_muon) decay = for_the_rest;
    }
    return decay == 0 ? weight : weight - weight * (rate_ * decay);
  }

  void move(const WeightWithGradient& trained, int64_t position, const Update& update) const {
    struct InUse {
      OptimizerVariable memory;
      Value now;
    };
    std::map<std::string_view, InUse> slots;
    const auto slot = [&](std::string_view name) -> Value& {
      if (!slots.contains(name)) {
        const OptimizerVariable memory = add_optimizer_variable(name, trained);
        slots[name] = {memory, memory.old};
      }
      return slots[name].now;
    };
    const Value old = cast(trained.weight, dtype_);
    const bool suits_muon = optimizer_.suits_muon(trained.name, extents_of(trained));
    // Keras 3 applies the function to each lookup. The other families have summed them by now.
    const auto mapped = [&](Value (*function)(Value)) {
      const bool is_by_lookup = optimizer_.family() == OptimizerFamily::kKeras3;
      return is_by_lookup ? map_lookups(trained.gradient, function) : function(trained.gradient);
    };
    const ParameterState parameter{decayed(old, suits_muon),
                                   trained.gradient,
                                   mapped(square),
                                   mapped(ops::abs),
                                   suits_muon,
                                   position,
                                   slot};
    const Value moves = is_due_ ? is_due_ : lazily_moved(trained.gradient);
    Value fresh = only_where(moves, update(parameter), old);
    // The legacy Nadam updates only the looked-up rows of a weight, but all rows of its slots.
    const Value remembers = optimizer_.rule().name == "Nadam" ? is_due_ : moves;
    for (const auto& [name, used] : slots) {
      write(used.memory, only_where(remembers, used.now, used.memory.old));
    }
    if (optimizer_.averages_weights()) fresh = average(trained, old, fresh);
    if (!trained.constraint.is_null()) fresh = constrain(trained.constraint, fresh);
    write({trained.variable, trained.weight}, cast(fresh, trained.weight.dtype()));
  }

  // Updates the weight's moving average. Returns the weight, or the average if an overwrite is due.
  Value average(const WeightWithGradient& trained, Value old, Value fresh) const {
    const OptimizerVariable memory = add_optimizer_variable(kAverageSlot, trained);
    const Value first = optimizer_.family() == OptimizerFamily::kKeras3 ? fresh : old;
    const double momentum = config_.number("ema_momentum", 0.99);
    const Value mean =
        select(equal(updates_, 0), first, memory.old) * momentum + fresh * (1 - momentum);
    write(memory, mean);
    if (!config_.has("ema_overwrite_frequency")) return fresh;
    return select(is_multiple_of(updates_, config_.size("ema_overwrite_frequency")), mean, fresh);
  }

  const Optimizer& optimizer_;
  Settings config_;
  const OptimizerState& resumed_;
  Graph& graph_;
  DType dtype_;
  OptimizerVariable iterations_;
  Value updates_;  // how many times the weights have been updated
  Value is_due_;   // whether this step updates the weights; null if every step does
  Value counts_;   // whether no gradient has overflowed, or null if that is not tested
  Value rate_;
};

}  // namespace

bool is_sparse(Value gradient) {
  const Node& node = gradient.node();
  const auto* binary = node.as<Binary>();
  if ((binary && binary->function == Binary::Function::kAdd) || node.as<SumOverRanks>())
    return std::ranges::all_of(node.inputs, is_sparse);
  const auto* scatter = node.as<GatherGradient>();
  return scatter != nullptr && scatter->forward.axis == 0 && scatter->forward.batch_rank == 0;
}

void apply_gradients(const Optimizer& optimizer, std::vector<WeightWithGradient> trained_weights,
                     const OptimizerState& resumed, const LossScale& scale) {
  const bool is_double = std::ranges::any_of(
      trained_weights,
      [](const WeightWithGradient& trained) { return trained.weight.dtype() == DType::kFloat64; });
  OptimizerStep(optimizer, resumed, trained_weights.front().weight.graph(),
                is_double ? DType::kFloat64 : DType::kFloat32)
      .run(trained_weights, scale);
}

}  // namespace trueshape::keras
