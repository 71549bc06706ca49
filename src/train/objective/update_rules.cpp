#include "train/objective/update_rules.h"

#include <array>
#include <cmath>

#include "train/objective/labelled_output.h"

namespace trueshape::keras {
namespace {

using namespace ops;
using enum OptimizerFamily;

double epsilon_of(const StepScalars& scalars) { return scalars.config.number("epsilon", kEpsilon); }

// Moves a running average towards `latest`, and returns it.
Value follow(Value& average, Value latest, double decay) {
  return average = average + (latest - average) * (1 - decay);
}

// The bias correction, 1 - decay^step, for a running average that began at zero.
Value gathered(const StepScalars& scalars, double decay) {
  return 1 - pow(scalar_like(scalars.step, decay), scalars.step);
}

Value norm(Value x) { return sqrt(total(square(x))); }

Update sgd(const StepScalars& scalars) {
  const double momentum = scalars.config.number("momentum", 0);
  const bool nesterov = scalars.config.flag("nesterov");
  // TensorFlow.js accumulates plain gradients, while Keras first scales them by the learning rate.
  const bool scales_late = scalars.family == kTfjs;
  return [=](const ParameterState& parameter) {
    if (momentum == 0) return parameter.weight - parameter.gradient * scalars.rate;
    Value& velocity = parameter.slot("momentum");
    const Value push = scales_late ? parameter.gradient : parameter.gradient * -scalars.rate;
    velocity = velocity * momentum + push;
    const Value move = nesterov ? velocity * momentum + push : velocity;
    return scales_late ? parameter.weight - move * scalars.rate : parameter.weight + move;
  };
}

Update adam_with(const StepScalars& scalars, Value rate, double beta_1, double beta_2) {
  const bool amsgrad = scalars.config.flag("amsgrad");
  const Value spread = sqrt(gathered(scalars, beta_2));
  const Value pace = rate * spread / gathered(scalars, beta_1);
  const bool scales_epsilon = scalars.config.flag("adaptive_epsilon") || scalars.family == kTfjs;
  const Value epsilon = (scales_epsilon ? spread : scalar_like(spread, 1)) * epsilon_of(scalars);
  return [=](const ParameterState& parameter) {
    const Value m = follow(parameter.slot("m"), parameter.gradient, beta_1);
    Value v = follow(parameter.slot("v"), parameter.squares, beta_2);
    if (amsgrad) v = parameter.slot("vhat") = maximum(parameter.slot("vhat"), v);
    return parameter.weight - m * pace / (sqrt(v) + epsilon);
  };
}

std::pair<double, double> betas(const StepScalars& scalars, double usual_beta_2 = 0.999) {
  return {scalars.config.number("beta_1", 0.9), scalars.config.number("beta_2", usual_beta_2)};
}

Update adam(const StepScalars& scalars) {
  const auto [beta_1, beta_2] = betas(scalars);
  return adam_with(scalars, scalars.rate, beta_1, beta_2);
}

Update adamax(const StepScalars& scalars) {
  const auto beta = betas(scalars);
  const Value pace = scalars.rate / gathered(scalars, beta.first);
  return [=, epsilon = epsilon_of(scalars)](const ParameterState& parameter) {
    const Value m = follow(parameter.slot("m"), parameter.gradient, beta.first);
    Value& peak = parameter.slot("v");
    peak = maximum(peak * beta.second, parameter.magnitudes);
    return parameter.weight - m * pace / (peak + epsilon);
  };
}

// The factor by which this step has multiplied Nadam's product of momenta, once it has updated
// `weights` weights. Keras 2 intends to multiply once a step, but its guard is a counter that
// advances only during tracing. So it multiplies for every weight except the one whose count
// happens to match the step. Unless the optimizer was loaded from a file, the step is traced twice.
Value nadam_factor(const StepScalars& scalars, Value momentum, int64_t weights) {
  if (scalars.family != kKeras2) return momentum;
  const Value spared = scalars.step - (scalars.is_loaded ? 0 : scalars.weight_count);
  const Value has_spared = logical_and(greater_equal(spared, 0), less(spared, weights));
  return pow(momentum, weights - cast(has_spared, momentum.dtype()));
}

Update nadam(const StepScalars& scalars) {
  const auto beta = betas(scalars);
  const double haste =
      scalars.family == kLegacy
          ? scalars.config.number("schedule_decay", scalars.config.number("decay", 0.004))
          : 1;
  const auto momentum_at = [&](Value step) {
    return beta.first * (1 - 0.5 * pow(scalar_like(step, 0.96), step * haste));
  };
  const Value now = momentum_at(scalars.step);
  const Value next = momentum_at(scalars.step + 1);
  const Value earlier = scalars.extend_product(nadam_factor(scalars, now, scalars.weight_count));
  const Value spread = gathered(scalars, beta.second);
  return [=, epsilon = epsilon_of(scalars)](const ParameterState& parameter) {
    const Value m = follow(parameter.slot("m"), parameter.gradient, beta.first);
    const Value v = follow(parameter.slot("v"), parameter.squares, beta.second);
    const Value product = earlier * nadam_factor(scalars, now, parameter.position + 1);
    const Value of_average = scalars.rate * next / (1 - product * next);
    const Value of_gradient = scalars.rate * (1 - now) / (1 - product);
    return parameter.weight -
           (m * of_average + parameter.gradient * of_gradient) / (sqrt(v / spread) + epsilon);
  };
}

Update lamb(const StepScalars& scalars) {
  const auto beta = betas(scalars);
  const Value first = gathered(scalars, beta.first);
  const Value second = gathered(scalars, beta.second);
  return [=, epsilon = epsilon_of(scalars)](const ParameterState& parameter) {
    const Value m = follow(parameter.slot("m"), parameter.gradient, beta.first);
    const Value v = follow(parameter.slot("v"), parameter.squares, beta.second);
    const Value move = m / first / (sqrt(v / second) + epsilon);
    const Value trust = divide_or_zero(norm(parameter.weight), norm(move));
    return parameter.weight - move * (select(greater(trust, 0), trust, 1) * scalars.rate);
  };
}

Update lion(const StepScalars& scalars) {
  return [=, beta = betas(scalars, 0.99)](const ParameterState& parameter) {
    Value& m = parameter.slot("momentum");
    const Value direction = sign(m * beta.first + parameter.gradient * (1 - beta.first));
    follow(m, parameter.gradient, beta.second);
    return parameter.weight - direction * scalars.rate;
  };
}

Update rmsprop(const StepScalars& scalars) {
  const double rho = scalars.config.number("rho", 0.9);
  const double momentum = scalars.config.number("momentum", 0);
  const bool centered = scalars.config.flag("centered");
  // TensorFlow.js's centred RMSProp subtracts epsilon, which turns a gradient of zero into NaN.
  const double epsilon = epsilon_of(scalars);
  const bool epsilon_outside = scalars.family == kLegacy && momentum == 0;
  return [=](const ParameterState& parameter) {
    Value variance = follow(parameter.slot("rms"), parameter.squares, rho);
    if (centered)
      variance = variance - square(follow(parameter.slot("mg"), parameter.gradient, rho));
    const Value spread = epsilon_outside ? sqrt(variance) + epsilon : sqrt(variance + epsilon);
    Value move = parameter.gradient * scalars.rate / spread;
    if (momentum != 0)
      move = parameter.slot("momentum") = parameter.slot("momentum") * momentum + move;
    return parameter.weight - move;
  };
}

Update adagrad(const StepScalars& scalars) {
  return [=, epsilon = epsilon_of(scalars)](const ParameterState& parameter) {
    Value& squares = parameter.slot("accumulator");
    squares = squares + parameter.squares;
    const Value spread =
        scalars.family == kLegacy ? sqrt(squares) + epsilon : sqrt(squares + epsilon);
    return parameter.weight - parameter.gradient * scalars.rate / spread;
  };
}

Update adadelta(const StepScalars& scalars) {
  const double rho = scalars.config.number("rho", 0.95);
  // TensorFlow.js divides by the average from before this step.
  const bool lags = scalars.family == kTfjs;
  return [=, epsilon = epsilon_of(scalars)](const ParameterState& parameter) {
    const Value earlier = parameter.slot("accum_grad");
    const Value squares = follow(parameter.slot("accum_grad"), parameter.squares, rho);
    Value& moves = parameter.slot("accum_var");
    const Value stretch = (moves + epsilon) / ((lags ? earlier : squares) + epsilon);
    follow(moves, parameter.squares * stretch, rho);
    return parameter.weight - parameter.gradient * sqrt(stretch) * scalars.rate;
  };
}

Update ftrl(const StepScalars& scalars) {
  const Settings& config = scalars.config;
  const Value power = scalar_like(scalars.rate, -config.number("learning_rate_power", -0.5));
  const double l1 = config.number("l1_regularization_strength", 0);
  const double shrinkage = config.number("l2_shrinkage_regularization_strength", 0);
  const Value l2 =
      2 * config.number("l2_regularization_strength", 0) + config.number("beta", 0) / scalars.rate;
  return [=](const ParameterState& parameter) {
    Value& squares = parameter.slot("accumulator");
    Value& linear = parameter.slot("linear");
    const Value before = pow(squares, power);
    squares = squares + parameter.squares;
    const Value after = pow(squares, power);
    linear = linear + parameter.gradient +
             parameter.weight * (2 * shrinkage - (after - before) / scalars.rate);
    return (clip(linear, -l1, l1) - linear) / (after / scalars.rate + l2);
  };
}

Update adafactor(const StepScalars& scalars) {
  const Settings& config = scalars.config;
  config.ignore({"relative_step"});  // Keras caps the rate either way
  const Value rate = minimum(scalars.rate, rsqrt(scalars.step));
  const Value fresh = pow(scalars.step, scalar_like(rate, config.number("beta_2_decay", -0.8)));
  const double least_square = config.number("epsilon_1", 1e-30);
  const double least_scale = config.number("epsilon_2", 1e-3);
  const double limit = config.number("clip_threshold", 1);
  const auto rms = [](Value x) { return sqrt(mean(square(x), all_axes(x))); };
  return [=](const ParameterState& parameter) {
    const auto blend = [&](std::string_view slot, Value latest) {
      return parameter.slot(slot) = parameter.slot(slot) * (1 - fresh) + latest * fresh;
    };
    const Value squares = parameter.squares + least_square;
    if (parameter.weight.rank() < 2) {
      blend("v", squares);
    } else {
      const Value rows = blend("r", mean(squares, {-1}));
      const Value columns = blend("c", mean(squares, {-2}));
      parameter.slot("v") =
          expand_dims(rows / mean(rows, {-1}, true), -1) * expand_dims(columns, -2);
    }
    const Value move = parameter.gradient / sqrt(parameter.slot("v"));
    const Value pace =
        maximum(rms(parameter.weight), least_scale) * rate / maximum(rms(move) / limit, 1);
    return parameter.weight - move * pace;
  };
}

// Newton and Schulz's iteration towards the nearest orthogonal matrix.
Value orthogonalize(Value x, const Settings& config) {
  constexpr int64_t kMostSteps = 100;
  if (x.dim(0).value() > x.dim(1).value()) {
    return transpose(orthogonalize(transpose(x, {1, 0}), config), {1, 0});
  }
  const int64_t steps = config.integer("ns_steps", 5);
  if (steps > kMostSteps) config.reject("ns_steps");
  x = x / (norm(x) + kEpsilon);
  for (int64_t step = 0; step < steps; ++step) {
    const Value gram = matmul(x, x, false, true);
    const Value polynomial = gram * config.number("muon_b", -4.775) +
                             matmul(gram, gram) * config.number("muon_c", 2.0315);
    x = x * config.number("muon_a", 3.4445) + matmul(polynomial, x);
  }
  return x;
}

Update muon(const StepScalars& scalars) {
  const Settings& config = scalars.config;
  const Json& excluded = config["exclude_layers"];
  if (excluded.is_array() && !excluded.as_array().empty()) config.reject("exclude_layers");
  config.ignore({"ns_steps", "muon_a", "muon_b", "muon_c"});
  const Update for_the_rest =
      adam_with(scalars, scalars.rate * config.number("adam_lr_ratio", 1),
                config.number("adam_beta_1", 0.9), config.number("adam_beta_2", 0.999));
  const double momentum = config.number("momentum", 0.95);
  const bool nesterov = config.flag("nesterov", true);
  const double rms = config.number("rms_rate", 0.2);
  return [=](const ParameterState& parameter) {
    if (!parameter.suits_muon) return for_the_rest(parameter);
    Value& m = parameter.slot("m");
    m = m * momentum + parameter.gradient;
    const Value move = orthogonalize(nesterov ? parameter.gradient + m * momentum : m, config);
    return parameter.weight -
           move * (scalars.rate * rms * std::sqrt(max(m.dim(0), m.dim(1)).value()));
  };
}

// Schedule-free AdamW. The weight interpolates between a fast sequence and that sequence's mean.
Update schedule_free(const StepScalars& scalars) {
  const auto beta = betas(scalars);
  const double warmup = scalars.config.number("warmup_steps", 0);
  const Value rate = warmup > 0 ? scalars.rate * minimum(scalars.step / warmup, 1) : scalars.rate;
  const Value spread = gathered(scalars, beta.second);
  return [=, epsilon = scalars.config.number("epsilon", 1e-8)](const ParameterState& parameter) {
    const Value v = follow(parameter.slot("v"), parameter.squares, beta.second);
    Value& fast = parameter.slot("m");
    fast = select(equal(scalars.step, 1), parameter.weight, fast) -
           parameter.gradient * rate / (sqrt(v / spread) + epsilon);
    const Value slow = (parameter.weight - fast * (1 - beta.first)) / beta.first;
    return fast * (1 - beta.first) + (slow + (fast - slow) / scalars.step) * beta.first;
  };
}

SlotGroups sgd_slots(const Settings& config, OptimizerFamily family) {
  if (config.number("momentum", 0) == 0 && family != kKeras2) return {};
  return {{{"momentum"}}};
}

SlotGroups moments(const Settings& config, OptimizerFamily) {
  if (config.flag("amsgrad")) return {{{"m"}, {"v"}}, {{"vhat"}}};
  return {{{"m"}, {"v"}}};
}

SlotGroups rmsprop_slots(const Settings& config, OptimizerFamily family) {
  SlotGroups groups = {{SlotRule{"rms"}}};
  if (config.number("momentum", 0) != 0 || family == kTfjs) groups.push_back({{"momentum"}});
  if (config.flag("centered")) groups.push_back({{"mg"}});
  return groups;
}

SlotRule accumulator(const Settings& config) {
  return {"accumulator", config.number("initial_accumulator_value", 0.1)};
}

using Config = const Settings&;
using enum SlotRule::Form;

constexpr auto kUpdateRules = std::to_array<UpdateRule>({
    {"Adadelta", 1e-3, kTfjs,
     [](Config, OptimizerFamily) { return SlotGroups{{{"accum_grad"}, {"accum_var"}}}; }, adadelta},
    {"Adafactor", 1e-3, kKeras2,
     [](Config, OptimizerFamily) {
       return SlotGroups{{{"r", 0, kRows}, {"c", 0, kColumns}, {"v"}}};
     },
     adafactor},
    {"Adagrad", 1e-3, kTfjs, [](Config c, OptimizerFamily) { return SlotGroups{{accumulator(c)}}; },
     adagrad},
    {"Adam", 1e-3, kTfjs, moments, adam},
    {"AdamW", 1e-3, kKeras2, moments, adam, 0.004},
    {"Adamax", 1e-3, kTfjs, moments, adamax},
    {"Ftrl", 1e-3, kLegacy,
     [](Config c, OptimizerFamily) { return SlotGroups{{accumulator(c), {"linear"}}}; }, ftrl},
    {"Lamb", 1e-3, kKeras3, moments, lamb},
    {"Lion", 1e-3, kKeras2,
     [](Config, OptimizerFamily) { return SlotGroups{{SlotRule{"momentum"}}}; }, lion},
    {"Muon", 1e-3, kKeras3,
     [](Config, OptimizerFamily) { return SlotGroups{{{"m"}, {"v", 0, kOutsideMuon}}}; }, muon,
     0.004},
    {"Nadam", 1e-3, kLegacy, moments, nadam},
    {"RMSprop", 1e-3, kTfjs, rmsprop_slots, rmsprop},
    {"SGD", 1e-2, kTfjs, sgd_slots, sgd},
    {"ScheduleFreeAdamW", 2.5e-3, kKeras3, moments, schedule_free},
});

}  // namespace

const UpdateRule* find_update_rule(const Spec& spec) { return spec.find_in(kUpdateRules); }

}  // namespace trueshape::keras
