#include "train/objective/update_rules.h"

#include <array>
#include <cmath>

#include "train/objective/comparison.h"

namespace trueshape::keras {
namespace {

using namespace ops;
using enum Flavour;

double epsilon_of(const Clock& clock) { return clock.config.number("epsilon", kEpsilon); }

// Moves a running average towards `latest`, and returns it.
Value follow(Value& average, Value latest, double decay) {
  return average = average + (latest - average) * (1 - decay);
}

// How much of its weight a running average that began at zero has gathered by now.
Value gathered(const Clock& clock, double decay) {
  return 1 - pow(scalar_like(clock.step, decay), clock.step);
}

Value norm(Value x) { return sqrt(total(square(x))); }

Update sgd(const Clock& clock) {
  const double momentum = clock.config.number("momentum", 0);
  const bool nesterov = clock.config.flag("nesterov");
  // TensorFlow.js remembers gradients where Keras remembers steps.
  const bool scales_late = clock.flavour == kTfjs;
  return [=](const Turn& turn) {
    if (momentum == 0) return turn.weight - turn.gradient * clock.rate;
    Value& velocity = turn.slot("momentum");
    const Value push = scales_late ? turn.gradient : turn.gradient * -clock.rate;
    velocity = velocity * momentum + push;
    const Value move = nesterov ? velocity * momentum + push : velocity;
    return scales_late ? turn.weight - move * clock.rate : turn.weight + move;
  };
}

Update adam_with(const Clock& clock, Value rate, double beta_1, double beta_2) {
  const bool amsgrad = clock.config.flag("amsgrad");
  const Value spread = sqrt(gathered(clock, beta_2));
  const Value pace = rate * spread / gathered(clock, beta_1);
  const bool scales_epsilon = clock.config.flag("adaptive_epsilon") || clock.flavour == kTfjs;
  const Value epsilon = (scales_epsilon ? spread : scalar_like(spread, 1)) * epsilon_of(clock);
  return [=](const Turn& turn) {
    const Value m = follow(turn.slot("m"), turn.gradient, beta_1);
    Value v = follow(turn.slot("v"), turn.squares, beta_2);
    if (amsgrad) v = turn.slot("vhat") = maximum(turn.slot("vhat"), v);
    return turn.weight - m * pace / (sqrt(v) + epsilon);
  };
}

std::pair<double, double> betas(const Clock& clock, double usual_beta_2 = 0.999) {
  return {clock.config.number("beta_1", 0.9), clock.config.number("beta_2", usual_beta_2)};
}

Update adam(const Clock& clock) {
  const auto [beta_1, beta_2] = betas(clock);
  return adam_with(clock, clock.rate, beta_1, beta_2);
}

Update adamax(const Clock& clock) {
  const auto beta = betas(clock);
  const Value pace = clock.rate / gathered(clock, beta.first);
  return [=, epsilon = epsilon_of(clock)](const Turn& turn) {
    const Value m = follow(turn.slot("m"), turn.gradient, beta.first);
    Value& peak = turn.slot("v");
    peak = maximum(peak * beta.second, turn.magnitudes);
    return turn.weight - m * pace / (peak + epsilon);
  };
}

// What a step has multiplied Nadam's product of momenta by, once it has moved this many weights.
// Keras 2 means to multiply once. It tells by a counter that advances only while the step is
// traced, so it does so for every weight but the one whose count happens to match the step. It
// traces the step of an optimizer that has not been loaded twice.
Value nadam_factor(const Clock& clock, Value momentum, int64_t weights) {
  if (clock.flavour != kKeras2) return momentum;
  const Value spared = clock.step - (clock.is_loaded ? 0 : clock.weight_count);
  const Value has_spared = logical_and(greater_equal(spared, 0), less(spared, weights));
  return pow(momentum, weights - cast(has_spared, momentum.dtype()));
}

Update nadam(const Clock& clock) {
  const auto beta = betas(clock);
  const double haste =
      clock.flavour == kLegacy
          ? clock.config.number("schedule_decay", clock.config.number("decay", 0.004))
          : 1;
  const auto momentum_at = [&](Value step) {
    return beta.first * (1 - 0.5 * pow(scalar_like(step, 0.96), step * haste));
  };
  const Value now = momentum_at(clock.step);
  const Value next = momentum_at(clock.step + 1);
  const Value earlier = clock.extend_product(nadam_factor(clock, now, clock.weight_count));
  const Value spread = gathered(clock, beta.second);
  return [=, epsilon = epsilon_of(clock)](const Turn& turn) {
    const Value m = follow(turn.slot("m"), turn.gradient, beta.first);
    const Value v = follow(turn.slot("v"), turn.squares, beta.second);
    const Value product = earlier * nadam_factor(clock, now, turn.position + 1);
    const Value of_average = clock.rate * next / (1 - product * next);
    const Value of_gradient = clock.rate * (1 - now) / (1 - product);
    return turn.weight -
           (m * of_average + turn.gradient * of_gradient) / (sqrt(v / spread) + epsilon);
  };
}

Update lamb(const Clock& clock) {
  const auto beta = betas(clock);
  const Value first = gathered(clock, beta.first);
  const Value second = gathered(clock, beta.second);
  return [=, epsilon = epsilon_of(clock)](const Turn& turn) {
    const Value m = follow(turn.slot("m"), turn.gradient, beta.first);
    const Value v = follow(turn.slot("v"), turn.squares, beta.second);
    const Value move = m / first / (sqrt(v / second) + epsilon);
    const Value trust = divide_or_zero(norm(turn.weight), norm(move));
    return turn.weight - move * (select(greater(trust, 0), trust, 1) * clock.rate);
  };
}

Update lion(const Clock& clock) {
  return [=, beta = betas(clock, 0.99)](const Turn& turn) {
    Value& m = turn.slot("momentum");
    const Value direction = sign(m * beta.first + turn.gradient * (1 - beta.first));
    follow(m, turn.gradient, beta.second);
    return turn.weight - direction * clock.rate;
  };
}

Update rmsprop(const Clock& clock) {
  const double rho = clock.config.number("rho", 0.9);
  const double momentum = clock.config.number("momentum", 0);
  const bool centered = clock.config.flag("centered");
  // When centred, TensorFlow.js subtracts it, which turns a gradient of zero into NaN.
  const double epsilon = epsilon_of(clock);
  const bool epsilon_outside = clock.flavour == kLegacy && momentum == 0;
  return [=](const Turn& turn) {
    Value variance = follow(turn.slot("rms"), turn.squares, rho);
    if (centered) variance = variance - square(follow(turn.slot("mg"), turn.gradient, rho));
    const Value spread = epsilon_outside ? sqrt(variance) + epsilon : sqrt(variance + epsilon);
    Value move = turn.gradient * clock.rate / spread;
    if (momentum != 0) move = turn.slot("momentum") = turn.slot("momentum") * momentum + move;
    return turn.weight - move;
  };
}

Update adagrad(const Clock& clock) {
  return [=, epsilon = epsilon_of(clock)](const Turn& turn) {
    Value& squares = turn.slot("accumulator");
    squares = squares + turn.squares;
    const Value spread =
        clock.flavour == kLegacy ? sqrt(squares) + epsilon : sqrt(squares + epsilon);
    return turn.weight - turn.gradient * clock.rate / spread;
  };
}

Update adadelta(const Clock& clock) {
  const double rho = clock.config.number("rho", 0.95);
  // TensorFlow.js divides by the average from before this step.
  const bool lags = clock.flavour == kTfjs;
  return [=, epsilon = epsilon_of(clock)](const Turn& turn) {
    const Value earlier = turn.slot("accum_grad");
    const Value squares = follow(turn.slot("accum_grad"), turn.squares, rho);
    Value& moves = turn.slot("accum_var");
    const Value stretch = (moves + epsilon) / ((lags ? earlier : squares) + epsilon);
    follow(moves, turn.squares * stretch, rho);
    return turn.weight - turn.gradient * sqrt(stretch) * clock.rate;
  };
}

Update ftrl(const Clock& clock) {
  const Settings& config = clock.config;
  const Value power = scalar_like(clock.rate, -config.number("learning_rate_power", -0.5));
  const double l1 = config.number("l1_regularization_strength", 0);
  const double shrinkage = config.number("l2_shrinkage_regularization_strength", 0);
  const Value l2 =
      2 * config.number("l2_regularization_strength", 0) + config.number("beta", 0) / clock.rate;
  return [=](const Turn& turn) {
    Value& squares = turn.slot("accumulator");
    Value& linear = turn.slot("linear");
    const Value before = pow(squares, power);
    squares = squares + turn.squares;
    const Value after = pow(squares, power);
    linear = linear + turn.gradient + turn.weight * (2 * shrinkage - (after - before) / clock.rate);
    return (clip(linear, -l1, l1) - linear) / (after / clock.rate + l2);
  };
}

Update adafactor(const Clock& clock) {
  const Settings& config = clock.config;
  config.ignore({"relative_step"});  // Keras caps the rate either way
  const Value rate = minimum(clock.rate, rsqrt(clock.step));
  const Value fresh = pow(clock.step, scalar_like(rate, config.number("beta_2_decay", -0.8)));
  const double least_square = config.number("epsilon_1", 1e-30);
  const double least_scale = config.number("epsilon_2", 1e-3);
  const double limit = config.number("clip_threshold", 1);
  const auto rms = [](Value x) { return sqrt(mean(square(x), all_axes(x))); };
  return [=](const Turn& turn) {
    const auto blend = [&](std::string_view slot, Value latest) {
      return turn.slot(slot) = turn.slot(slot) * (1 - fresh) + latest * fresh;
    };
    const Value squares = turn.squares + least_square;
    if (turn.weight.rank() < 2) {
      blend("v", squares);
    } else {
      const Value rows = blend("r", mean(squares, {-1}));
      const Value columns = blend("c", mean(squares, {-2}));
      turn.slot("v") = expand_dims(rows / mean(rows, {-1}, true), -1) * expand_dims(columns, -2);
    }
    const Value move = turn.gradient / sqrt(turn.slot("v"));
    const Value pace =
        maximum(rms(turn.weight), least_scale) * rate / maximum(rms(move) / limit, 1);
    return turn.weight - move * pace;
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

Update muon(const Clock& clock) {
  const Settings& config = clock.config;
  const Json& excluded = config["exclude_layers"];
  if (excluded.is_array() && !excluded.as_array().empty()) config.reject("exclude_layers");
  config.ignore({"ns_steps", "muon_a", "muon_b", "muon_c"});
  const Update for_the_rest =
      adam_with(clock, clock.rate * config.number("adam_lr_ratio", 1),
                config.number("adam_beta_1", 0.9), config.number("adam_beta_2", 0.999));
  const double momentum = config.number("momentum", 0.95);
  const bool nesterov = config.flag("nesterov", true);
  const double rms = config.number("rms_rate", 0.2);
  return [=](const Turn& turn) {
    if (!turn.suits_muon) return for_the_rest(turn);
    Value& m = turn.slot("m");
    m = m * momentum + turn.gradient;
    const Value move = orthogonalize(nesterov ? turn.gradient + m * momentum : m, config);
    return turn.weight - move * (clock.rate * rms * std::sqrt(max(m.dim(0), m.dim(1)).value()));
  };
}

// The weight lies between a fast sequence and that sequence's mean.
Update schedule_free(const Clock& clock) {
  const auto beta = betas(clock);
  const double warmup = clock.config.number("warmup_steps", 0);
  const Value rate = warmup > 0 ? clock.rate * minimum(clock.step / warmup, 1) : clock.rate;
  const Value spread = gathered(clock, beta.second);
  return [=, epsilon = clock.config.number("epsilon", 1e-8)](const Turn& turn) {
    const Value v = follow(turn.slot("v"), turn.squares, beta.second);
    Value& fast = turn.slot("m");
    fast = select(equal(clock.step, 1), turn.weight, fast) -
           turn.gradient * rate / (sqrt(v / spread) + epsilon);
    const Value slow = (turn.weight - fast * (1 - beta.first)) / beta.first;
    return fast * (1 - beta.first) + (slow + (fast - slow) / clock.step) * beta.first;
  };
}

SlotGroups sgd_slots(const Settings& config, Flavour flavour) {
  if (config.number("momentum", 0) == 0 && flavour != kKeras2) return {};
  return {{{"momentum"}}};
}

SlotGroups moments(const Settings& config, Flavour) {
  if (config.flag("amsgrad")) return {{{"m"}, {"v"}}, {{"vhat"}}};
  return {{{"m"}, {"v"}}};
}

SlotGroups rmsprop_slots(const Settings& config, Flavour flavour) {
  SlotGroups groups = {{SlotRule{"rms"}}};
  if (config.number("momentum", 0) != 0 || flavour == kTfjs) groups.push_back({{"momentum"}});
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
     [](Config, Flavour) { return SlotGroups{{{"accum_grad"}, {"accum_var"}}}; }, adadelta},
    {"Adafactor", 1e-3, kKeras2,
     [](Config, Flavour) { return SlotGroups{{{"r", 0, kRows}, {"c", 0, kColumns}, {"v"}}}; },
     adafactor},
    {"Adagrad", 1e-3, kTfjs, [](Config c, Flavour) { return SlotGroups{{accumulator(c)}}; },
     adagrad},
    {"Adam", 1e-3, kTfjs, moments, adam},
    {"AdamW", 1e-3, kKeras2, moments, adam, 0.004},
    {"Adamax", 1e-3, kTfjs, moments, adamax},
    {"Ftrl", 1e-3, kLegacy,
     [](Config c, Flavour) { return SlotGroups{{accumulator(c), {"linear"}}}; }, ftrl},
    {"Lamb", 1e-3, kKeras3, moments, lamb},
    {"Lion", 1e-3, kKeras2, [](Config, Flavour) { return SlotGroups{{SlotRule{"momentum"}}}; },
     lion},
    {"Muon", 1e-3, kKeras3,
     [](Config, Flavour) { return SlotGroups{{{"m"}, {"v", 0, kOutsideMuon}}}; }, muon, 0.004},
    {"Nadam", 1e-3, kLegacy, moments, nadam},
    {"RMSprop", 1e-3, kTfjs, rmsprop_slots, rmsprop},
    {"SGD", 1e-2, kTfjs, sgd_slots, sgd},
    {"ScheduleFreeAdamW", 2.5e-3, kKeras3, moments, schedule_free},
});

}  // namespace

const UpdateRule* find_update_rule(const Spec& spec) { return spec.find_in(kUpdateRules); }

}  // namespace trueshape::keras
