#include "train/objective/schedules.h"

#include <array>
#include <cmath>
#include <numbers>

#include "core/ops/core.h"
#include "frontends/keras/traced/traced_function.h"
#include "train/objective/spec.h"

namespace trueshape::keras {
namespace {

using namespace ops;

double initial_rate(const Settings& config) { return config.number("initial_learning_rate"); }

double span_of(const Settings& config, std::string_view key = "decay_steps") {
  const double steps = config.number(key);
  if (!(steps > 0)) fail(Code::kInvalidOp, "`{}` must be positive, but is {}", key, steps);
  return steps;
}

Value periods(Value step, const Settings& config) {
  const Value elapsed = step / span_of(config);
  return config.flag("staircase") ? floor(elapsed) : elapsed;
}

Value power_of(double base, Value exponent) { return pow(scalar_like(exponent, base), exponent); }

Value exponential(Value step, const Settings& config) {
  return initial_rate(config) * power_of(config.number("decay_rate"), periods(step, config));
}

Value inverse_time(Value step, const Settings& config) {
  return initial_rate(config) / (1 + config.number("decay_rate") * periods(step, config));
}

Value piecewise(Value step, const Settings& config) {
  const Json::Array& boundaries = config["boundaries"].as_array();
  const Json& values = config["values"];
  Value rate = scalar_like(step, values.at(0).as_number());
  for (size_t i = 0; i < boundaries.size(); ++i) {
    rate = select(greater(step, boundaries[i].as_number()), values.at(i + 1).as_number(), rate);
  }
  return rate;
}

Value polynomial(Value step, const Settings& config) {
  const Value elapsed = step / span_of(config);
  const Value done =
      config.flag("cycle") ? elapsed / maximum(ceil(elapsed), 1) : minimum(elapsed, 1);
  const double last = config.number("end_learning_rate", 1e-4);
  return (initial_rate(config) - last) *
             pow(1 - done, scalar_like(step, config.number("power", 1))) +
         last;
}

// Falls from 1 to 0 as `done` goes from 0 to 1.
Value half_cosine(Value done) {
  return 0.5 * (1 + unary(Unary::Function::kCos, done * std::numbers::pi));
}

Value above_floor(Value share, const Settings& config) {
  const double alpha = config.number("alpha", 0);
  return share * (1 - alpha) + alpha;
}

Value cosine(Value step, const Settings& config) {
  const double first = initial_rate(config);
  const double peak = config.number("warmup_target", first);
  const double stated = config.number("warmup_steps", 0);
  const double warmup = config.has("warmup_target") ? stated : 0;
  const Value decayed =
      peak * above_floor(half_cosine(minimum((step - warmup) / span_of(config), 1)), config);
  if (warmup == 0) return decayed;
  return select(less(step, warmup), first + (peak - first) * (step / warmup), decayed);
}

Value cosine_restarts(Value step, const Settings& config) {
  const double growth = config.number("t_mul", 2);
  const Value elapsed = step / span_of(config, "first_decay_steps");
  Value restarts = floor(elapsed);
  Value done = elapsed - restarts;
  if (growth != 1) {
    restarts = floor(log(1 - elapsed * (1 - growth)) / std::log(growth));
    const Value length = power_of(growth, restarts);
    done = (elapsed - (1 - length) / (1 - growth)) / length;
  }
  const Value height = power_of(config.number("m_mul", 1), restarts);
  return initial_rate(config) * above_floor(height * half_cosine(done), config);
}

struct Schedule {
  std::string_view name;
  Value (*rate)(Value step, const Settings& config);
};

constexpr auto kSchedules = std::to_array<Schedule>({
    {"CosineDecay", cosine},
    {"CosineDecayRestarts", cosine_restarts},
    {"ExponentialDecay", exponential},
    {"InverseTimeDecay", inverse_time},
    {"PiecewiseConstantDecay", piecewise},
    {"PolynomialDecay", polynomial},
});

}  // namespace

Value scheduled_rate(const Json& schedule, Value step) {
  const Spec spec(schedule);
  if (spec.is_traced()) return apply_traced_function(spec.annotation(), step, false);
  const Schedule* rule = spec.find_in(kSchedules);
  if (!rule) spec.fail_unknown("schedule");
  const Value rate = rule->rate(step, spec.config());
  spec.config().reject_unread();
  return rate;
}

}  // namespace trueshape::keras
