#include "frontends/tensorflow/ops/ctc_loss.h"

#include <cmath>
#include <limits>

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"

namespace trueshape::tensorflow {
namespace {

constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();

struct CtcRules {
  bool collapses_labels = false;
  bool merges_repeats = true;
  bool skips_long_labels = false;
};

// One row for each step.
using StepTable = std::vector<std::vector<double>>;

double log_of_sum(double a, double b) {
  if (std::min(a, b) == kLogOfZero) return std::max(a, b);
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

std::vector<ops::Indices> labels_by_sample(const Tensor& places, const Tensor& values,
                                           int64_t batch) {
  std::vector<ops::Indices> labels(batch);
  for (int64_t i = 0; i < values.size(); ++i) {
    const auto sample = load<int64_t>(places, 2 * i);
    if (sample < 0 || sample >= batch)
      fail(Code::kIndexRange, "a label is for sequence {}, but there are {}", sample, batch);
    labels[sample].push_back(load<int64_t>(values, i));
  }
  return labels;
}

// The labels with a blank before, between and after them. A label that is no class ends them.
ops::Indices states_of(const ops::Indices& labels, int64_t blank, bool collapses) {
  ops::Indices states = {blank};
  bool has_ended = false;
  for (size_t i = 0; i < labels.size(); ++i) {
    if (collapses && i > 0 && labels[i] == labels[i - 1]) continue;
    if (labels[i] < 0 || (has_ended && labels[i] < blank)) {
      fail(Code::kIndexRange, "the labels must be from 0 to {}, since class {} is the blank",
           blank - 1, blank);
    }
    has_ended = labels[i] >= blank;
    if (!has_ended) states.insert(states.end(), {labels[i], blank});
  }
  return states;
}

// The log-probability of all the paths that are in each state at each step.
StepTable sweep_paths(const StepTable& logarithms, const ops::Indices& states, bool merges) {
  StepTable reach(logarithms.size(), std::vector(states.size(), kLogOfZero));
  for (size_t step = 0; step < reach.size(); ++step) {
    for (size_t s = 0; s < states.size(); ++s) {
      double before = step == 0 && s < 2 ? 0 : kLogOfZero;
      if (step > 0) {
        const std::vector<double>& earlier = reach[step - 1];
        const bool is_label = s % 2 == 1;
        if (merges || !is_label) before = earlier[s];
        if (s > 0) before = log_of_sum(before, earlier[s - 1]);
        if (s > 1 && is_label && (!merges || states[s] != states[s - 2]))
          before = log_of_sum(before, earlier[s - 2]);
      }
      reach[step][s] = before + logarithms[step][states[s]];
    }
  }
  return reach;
}

// Returns the loss of one sequence, and turns its log-probabilities into the gradient.
double align_sequence(StepTable& table, const ops::Indices& states, bool merges) {
  const StepTable forward = sweep_paths(table, states, merges);
  const StepTable backward =
      sweep_paths({table.rbegin(), table.rend()}, {states.rbegin(), states.rend()}, merges);
  const size_t last = states.size() - 1;
  const double all =
      log_of_sum(forward.back()[last], last > 0 ? forward.back()[last - 1] : kLogOfZero);
  for (size_t step = 0; step < table.size(); ++step) {
    const std::vector<double> logarithms = table[step];
    for (double& each : table[step]) each = std::exp(each);
    for (size_t s = 0; s <= last; ++s) {
      const double through = forward[step][s] + backward[table.size() - 1 - step][last - s];
      if (through != kLogOfZero)
        table[step][states[s]] -= std::exp(through - logarithms[states[s]] - all);
    }
  }
  return -all;
}

ops::Tensors align_batch(const ops::Tensors& in, const CtcRules& rules) {
  const Tensor& logarithms = in[0];
  const int64_t batch = logarithms.extent(1);
  const int64_t classes = logarithms.extent(2);
  const std::vector<ops::Indices> labels = labels_by_sample(in[1], in[2], batch);
  Tensor losses(logarithms.dtype(), {batch});
  Tensor gradient(logarithms.dtype(), logarithms.extents());
  clear_elements(losses);
  clear_elements(gradient);
  for (int64_t sample = 0; sample < batch; ++sample) {
    const auto steps = load<int64_t>(in[3], sample);
    if (steps < 0 || steps > logarithms.extent(0)) {
      fail(Code::kIndexRange, "a sequence has the length {}, but there are {} steps", steps,
           logarithms.extent(0));
    }
    const ops::Indices states = states_of(labels[sample], classes - 1, rules.collapses_labels);
    if (rules.skips_long_labels && std::ssize(labels[sample]) > steps) continue;
    if (std::ssize(states) / 2 > steps) {
      fail(Code::kIndexRange, "a sequence has {} labels, but only {}", states.size() / 2,
           count_of(steps, "step"));
    }
    if (steps == 0) continue;
    const auto place = [&](int64_t step, int64_t c) {
      return (step * batch + sample) * classes + c;
    };
    StepTable table(steps, std::vector<double>(classes));
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t c = 0; c < classes; ++c)
        table[step][c] = load<double>(logarithms, place(step, c));
    }
    store(losses, sample, align_sequence(table, states, rules.merges_repeats));
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t c = 0; c < classes; ++c) store(gradient, place(step, c), table[step][c]);
    }
  }
  return {std::move(losses), std::move(gradient)};
}

}  // namespace

Values ctc_loss(const OpCall& call) {
  Graph& graph = call.graph();
  const Value logits = call[0];
  require_float(logits, "the logits");
  require_rank(logits, 3, "the logits");
  ops::require_indices(call[1], 2, "the places of the labels");
  ops::require_indices(call[2], 1, "the labels");
  ops::require_indices(call[3], 1, "the lengths");
  graph.require_at_least(logits.dim(0), 1, "there must be at least one step");
  graph.require_at_least(logits.dim(2), 1, "there must be at least one class");
  graph.require_equal(call[1].dim(1), 2, "the place of a label has {0} numbers, and not {1}");
  graph.require_equal(call[1].dim(0), call[2].dim(0), "there are {0} places for {1} labels");
  graph.require_equal(logits.dim(1), call[3].dim(0), "there are {0} sequences but {1} lengths");

  const CtcRules rules{call.flag("preprocess_collapse_repeated"),
                       call.flag("ctc_merge_repeated", true),
                       call.flag("ignore_longer_outputs_than_inputs")};
  const Value still = ops::stop_gradient(logits);
  const Values found = ops::routine("CtcLoss", {ops::log_softmax(still), call[1], call[2], call[3]},
                                    {{logits.dtype(), Shape{logits.dim(1)}}, logits.type()},
                                    [=](const ops::Tensors& in) { return align_batch(in, rules); });
  // This term is zero, but it gives the loss the gradient that was found with it.
  const Value zeros = ops::select(ops::equal(still, kLogOfZero), 0, logits - still);
  const Value gradient = ops::stop_gradient(found[1]);
  return {ops::stop_gradient(found[0]) + ops::sum(gradient * zeros, {0, 2}), gradient};
}

}  // namespace trueshape::tensorflow
