#include "train/objective/ctc.h"

#include <cmath>

#include "core/base/elements.h"

namespace trueshape::keras {
namespace {

// Stands for log(0). It is finite so that labels without any possible alignment do not give NaN.
constexpr double kImpossible = -1e4;

double add_logarithms(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// The alignments of one sample. Its states are its labels with a blank before, between and after.
class Lattice {
 public:
  Lattice(const Tensor& logarithms, const Tensor& labels, int64_t sample)
      : steps(logarithms.extent(1)), logarithms_(logarithms), labels_(labels), sample_(sample) {
    for (int64_t i = 0; i < labels.extent(1); ++i) states += label(i) == 0 ? 0 : 2;
  }

  // The flat index in the predictions of the class of `state` at `step`.
  int64_t place(int64_t step, int64_t state) const {
    return (sample_ * steps + step) * logarithms_.extent(2) + class_of(state);
  }
  double emission(int64_t step, int64_t state) const {
    return load<double>(logarithms_, place(step, state));
  }

  // Fills `table` with the log-probability of all paths from the start (or, backward, from the end)
  // to each step and state. That includes the state's own emission.
  void sweep(bool is_backward, double* table) const {
    const int64_t ahead = is_backward ? -1 : 1;
    for (int64_t t = 0; t < steps; ++t) {
      const int64_t step = is_backward ? steps - 1 - t : t;
      for (int64_t s = 0; s < states; ++s) {
        const int64_t state = is_backward ? states - 1 - s : s;
        double reach = s < 2 ? 0 : kImpossible;
        if (t > 0) {
          const double* earlier = table + (step - ahead) * states + state;
          reach = *earlier;
          if (s > 0) reach = add_logarithms(reach, earlier[-ahead]);
          if (s > 1 && class_of(state) != class_of(state - 2 * ahead)) {
            reach = add_logarithms(reach, earlier[-2 * ahead]);
          }
        }
        table[step * states + state] = reach + emission(step, state);
      }
    }
  }

  int64_t steps;
  int64_t states = 1;

 private:
  int64_t label(int64_t i) const { return load<int64_t>(labels_, sample_ * labels_.extent(1) + i); }
  int64_t class_of(int64_t state) const {
    const int64_t number = state % 2 == 0 ? 0 : label(state / 2);
    ops::require_index(number, logarithms_.extent(2));
    return number;
  }

  const Tensor& logarithms_;
  const Tensor& labels_;
  int64_t sample_;
};

// Takes log-probabilities and labels. Gives each sample's loss, and the share of its alignments
// that emit each class at each step.
struct Alignments final : Op {
  std::string_view name() const override { return "CtcAlignments"; }
  Types infer(Graph&, Inputs in) const override {
    return {{in[0].dtype(), Shape{in[0].dim(0), 1, 1}}, in[0].type()};
  }

  void evaluate(Evaluation& call) const override {
    Tensor& shares = call.output(1);
    clear_elements(shares);
    for (int64_t sample = 0; sample < shares.extent(0); ++sample) {
      const Lattice lattice(call.input(0), call.input(1), sample);
      const int64_t cells = lattice.steps * lattice.states;
      auto* forward =
          reinterpret_cast<double*>(call.environment().scratch(2 * cells * sizeof(double)));
      double* backward = forward + cells;
      lattice.sweep(false, forward);
      lattice.sweep(true, backward);
      const double all =
          lattice.states > 1 ? add_logarithms(backward[0], backward[1]) : backward[0];
      store(call.output(0), sample, -all);
      for (int64_t cell = 0; cell < cells; ++cell) {
        const int64_t step = cell / lattice.states;
        const int64_t state = cell % lattice.states;
        const double through = forward[cell] + backward[cell] - lattice.emission(step, state);
        const int64_t place = lattice.place(step, state);
        store(shares, place, load<double>(shares, place) + std::exp(through - all));
      }
    }
  }
};

}  // namespace

Scores ctc_loss(const LabelledOutput& pair, const Settings&) {
  const Value logits = pair.predictions;
  if (logits.rank() != 3 || pair.labels.rank() != 2) {
    fail(Code::kLabelShape,
         "it needs predictions [batch, steps, classes] and labels [batch, length], but is given "
         "{} and {}",
         logits.shape(), pair.labels.shape());
  }
  Graph& graph = logits.graph();
  require_label_shape(pair.labels, {logits.dim(0), pair.labels.dim(1)});
  graph.require_at_least(logits.dim(1), 1, "it needs at least {1} step, but is given {0}");
  const Value logarithms = ops::log_softmax(logits);
  const Values found = graph.add(Alignments(), {logarithms, pair.labels}).outputs();
  return ops::squeeze(with_custom_gradient(found[0], logits, ops::exp(logarithms) - found[1]),
                      {1, 2});
}

}  // namespace trueshape::keras
