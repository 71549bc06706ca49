#include "train/objective/descent.h"

#include "core/ops/control/state.h"
#include "train/objective/comparison.h"
#include "train/objective/penalties.h"
#include "train/objective/schedules.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value falls_due(Value count, int64_t period) {
  return equal(binary(Binary::Function::kFloorMod, count + 1, scalar_like(count, period)), 0);
}

// A null condition always holds.
Value only_where(Value condition, Value fresh, Value old) {
  return condition ? select(condition, fresh, old) : fresh;
}

// TensorFlow keeps the gradient of an embedding as a row for each lookup. So where Keras applies a
// function to it, that comes before the rows for one id are added up.
Value map_lookups(Value gradient, FunctionRef<Value(Value)> function) {
  if (!is_sparse(gradient)) return function(gradient);
  const Node& node = gradient.node();
  if (node.as<SumOverRanks>())
    return gradient.graph().add(node.op, {map_lookups(node.inputs[0], function)}).output();
  if (node.as<Binary>())
    return map_lookups(node.inputs[0], function) + map_lookups(node.inputs[1], function);
  return gradient.graph().add(node.op, {function(node.inputs[0]), node.inputs[1]}).output();
}

void clip_gradients(std::vector<Trainee>& trainees, const Settings& config, Flavour flavour) {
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
  for (Trainee& trainee : trainees) {
    Value& gradient = trainee.gradient;
    if (largest > 0)
      gradient = map_lookups(gradient, [&](Value x) { return clip(x, -largest, largest); });
    if (longest > 0) gradient = scaled(gradient, shrinkage(squares_of(gradient), longest));
  }
  if (longest_of_all <= 0) return;
  Value squares = scalar_like(trainees.front().gradient, 0);
  for (const Trainee& trainee : trainees) squares = squares + squares_of(trainee.gradient);
  const Value factor = shrinkage(squares, longest_of_all);
  for (Trainee& trainee : trainees) {
    // This product makes Keras 3 add the lookups up.
    Value& gradient = trainee.gradient;
    gradient = flavour == Flavour::kKeras3 ? gradient * factor : scaled(gradient, factor);
  }
}

class Descent {
 public:
  Descent(const Optimizer& optimizer, const OptimizerState& resumed, Graph& graph, DType dtype)
      : optimizer_(optimizer),
        config_(optimizer.config()),
        resumed_(resumed),
        graph_(graph),
        dtype_(dtype),
        iterations_(remember(std::string(kIterationsKey), DType::kInt64, {}, 0)),
        updates_(iterations_.old) {}

  void run(std::vector<Trainee>& trainees, const LossScale& scale) {
    for (Trainee& trainee : trainees) trainee.gradient = cast(trainee.gradient, dtype_);
    if (scale.factor()) unscale(trainees, scale);
    if (optimizer_.accumulation_steps() > 1) accumulate(trainees);
    clip_gradients(trainees, config_, optimizer_.flavour());
    rate_ = learning_rate();
    const auto extend_product = [&](Value factor) {
      const Remembered product = remember(std::string(kProductKey), dtype_, {}, 1);
      write(product, only_where(is_due_, product.old * factor, product.old));
      return product.old;
    };
    const bool is_loaded = !resumed_.empty() && !resumed_.contains(kProductKey);
    const Update update =
        optimizer_.rule().prepare({rate_, cast(updates_, dtype_) + 1, config_, optimizer_.flavour(),
                                   extend_product, std::ssize(trainees), is_loaded});
    config_.ignore({"ema_momentum", "ema_overwrite_frequency"});
    for (const Trainee& trainee : trainees) {
      const std::string op = fmt::format("{} update", optimizer_.rule().name);
      graph_.expand({graph_.variables()[trainee.variable].key, op, {}, Origin::Phase::kUpdate},
                    [&] {
                      move(trainee, &trainee - trainees.data(), update);
                      return Values();
                    });
    }
    // Only Keras 3 does not count a step that it has skipped.
    const Value is_counted = optimizer_.flavour() == Flavour::kKeras3 ? counts_ : Value();
    write_variable(iterations_.id, only_where(is_counted, iterations_.old + 1, iterations_.old));
    config_.reject_the_rest();
  }

 private:
  Remembered remember(std::string key, DType dtype, const Extents& extents, double initial) const {
    return keras::remember(graph_, resumed_, std::move(key), dtype, extents, initial);
  }

  void write(const Remembered& variable, Value fresh) const {
    write_variable(variable.id, only_where(counts_, fresh, variable.old));
  }

  void unscale(std::vector<Trainee>& trainees, const LossScale& scale) {
    Values gradients;
    for (Trainee& trainee : trainees) {
      gradients.push_back(trainee.gradient);
      trainee.gradient =
          map_lookups(trainee.gradient, [&](Value x) { return x / cast(scale.factor(), dtype_); });
    }
    counts_ = scale.adapt_to(gradients);
  }

  Remembered remember(std::string_view name, const Trainee& trainee) const {
    for (const std::vector<SlotRule>& group : optimizer_.slots()) {
      const auto slot = std::ranges::find(group, name, &SlotRule::name);
      if (slot == group.end()) continue;
      const Extents extents = *optimizer_.slot_extents(*slot, trainee.name, extents_of(trainee));
      return remember(slot_key(name, trainee.name), dtype_, extents, slot->initial);
    }
    throw std::logic_error("an optimizer uses a slot that it does not declare");
  }

  static Extents extents_of(const Trainee& trainee) {
    return *static_extents(trainee.weight.shape());
  }

  // Most legacy optimizers leave alone the rows of an embedding that were not looked up. Null if
  // all of the weight moves.
  Value lazily_moved(Value gradient) const {
    const std::string_view name = optimizer_.rule().name;
    const bool is_lazy = name == "RMSprop" ? config_.number("momentum", 0) != 0 : name != "Adam";
    if (optimizer_.flavour() != Flavour::kLegacy || !is_lazy || !is_sparse(gradient)) return {};
    return greater(map_lookups(gradient, [](Value rows) { return zeros_like(rows) + 1; }), 0);
  }

  // The weights move only every so many steps, by the mean gradient of those.
  void accumulate(std::vector<Trainee>& trainees) {
    const int64_t steps = optimizer_.accumulation_steps();
    is_due_ = falls_due(iterations_.old, steps);
    updates_ = iterations_.old / steps;
    for (Trainee& trainee : trainees) {
      const Remembered gathered = remember(kAccumulatorSlot, trainee);
      const Value sum = gathered.old + trainee.gradient;
      trainee.gradient = sum / steps;
      write(gathered, select(is_due_, 0, sum));
    }
  }

  Value learning_rate() const {
    const Value step = cast(iterations_.old, dtype_);
    const Json& stated = optimizer_.rate();
    const Value rate = optimizer_.has_schedule()
                           ? scheduled_rate(stated, step)
                           : remember(std::string(kRateKey), dtype_, {}, stated.as_number()).old;
    // Nadam has a use of its own for `decay`.
    if (optimizer_.flavour() >= Flavour::kKeras2 || optimizer_.rule().name == "Nadam") return rate;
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

  void move(const Trainee& trainee, int64_t position, const Update& update) const {
    struct InUse {
      Remembered memory;
      Value now;
    };
    std::map<std::string_view, InUse> slots;
    const auto slot = [&](std::string_view name) -> Value& {
      if (!slots.contains(name)) {
        const Remembered memory = remember(name, trainee);
        slots[name] = {memory, memory.old};
      }
      return slots[name].now;
    };
    const Value old = cast(trainee.weight, dtype_);
    const bool suits_muon = optimizer_.suits_muon(trainee.name, extents_of(trainee));
    // Only Keras 3 has not added up the lookups by now.
    const auto mapped = [&](Value (*function)(Value)) {
      const bool is_by_lookup = optimizer_.flavour() == Flavour::kKeras3;
      return is_by_lookup ? map_lookups(trainee.gradient, function) : function(trainee.gradient);
    };
    const Turn turn{decayed(old, suits_muon),
                    trainee.gradient,
                    mapped(square),
                    mapped(ops::abs),
                    suits_muon,
                    position,
                    slot};
    const Value moves = is_due_ ? is_due_ : lazily_moved(trainee.gradient);
    Value fresh = only_where(moves, update(turn), old);
    // The legacy Nadam is lazy about the weight, but not about its slots.
    const Value remembers = optimizer_.rule().name == "Nadam" ? is_due_ : moves;
    for (const auto& [name, used] : slots) {
      write(used.memory, only_where(remembers, used.now, used.memory.old));
    }
    if (optimizer_.averages_weights()) fresh = average(trainee, old, fresh);
    if (!trainee.constraint.is_null()) fresh = constrain(trainee.constraint, fresh);
    write({trainee.variable, trainee.weight}, cast(fresh, trainee.weight.dtype()));
  }

  // Returns the weight, which now and then is set to its average.
  Value average(const Trainee& trainee, Value old, Value fresh) const {
    const Remembered memory = remember(kAverageSlot, trainee);
    const Value first = optimizer_.flavour() == Flavour::kKeras3 ? fresh : old;
    const double momentum = config_.number("ema_momentum", 0.99);
    const Value mean =
        select(equal(updates_, 0), first, memory.old) * momentum + fresh * (1 - momentum);
    write(memory, mean);
    if (!config_.has("ema_overwrite_frequency")) return fresh;
    return select(falls_due(updates_, config_.size("ema_overwrite_frequency")), mean, fresh);
  }

  const Optimizer& optimizer_;
  Settings config_;
  const OptimizerState& resumed_;
  Graph& graph_;
  DType dtype_;
  Remembered iterations_;
  Value updates_;  // how often the weights have moved
  Value is_due_;   // null if they move in every step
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

void descend(const Optimizer& optimizer, std::vector<Trainee> trainees,
             const OptimizerState& resumed, const LossScale& scale) {
  const bool is_double = std::ranges::any_of(
      trainees, [](const Trainee& trainee) { return trainee.weight.dtype() == DType::kFloat64; });
  Descent(optimizer, resumed, trainees.front().weight.graph(),
          is_double ? DType::kFloat64 : DType::kFloat32)
      .run(trainees, scale);
}

}  // namespace trueshape::keras
