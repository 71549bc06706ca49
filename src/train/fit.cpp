#include "train/fit.h"

#include <cmath>

#include "core/base/bug.h"
#include "core/base/elements.h"
#include "train/agreement.h"
#include "train/divergence.h"
#include "train/ranks/ranks.h"
#include "train/trained.h"

namespace trueshape::train {
namespace {

using End = Training::End;

constexpr int64_t kKerasBatchSize = 32;
// These two are the defaults of Keras's ReduceLROnPlateau.
constexpr double kPlateauMargin = 1e-4;
constexpr double kPlateauFactor = 0.1;
constexpr std::string_view kValidationPrefix = "val_";

// Counts the epochs since a score last fell by more than a margin.
struct Patience {
  void observe(double score) {
    ++waited;
    if (!(score < best - margin)) return;
    best = score;
    waited = 0;
  }

  double margin = 0;
  double best = std::numeric_limits<double>::infinity();
  int64_t waited = 0;
};

class Loop {
 public:
  Loop(Task& task, Split training, Split validation, const FitOptions& options, ModelHooks hooks)
      : task_(task),
        validation_(validation),
        options_(options),
        hooks_(hooks),
        batch_size_(batch_size_for(*training.dataset, options)),
        threads_(options.threads.value_or(Ranks::world().cores())),
        runner_(task, Pass::kTrain, training, batch_size_,
                options.shuffle ? std::optional(options.seed) : std::nullopt, threads_) {
    runner_.state().random.seed(options.seed);
    choose_monitor();
    if (options.reduce_on_plateau && !rate()) {
      blame(
          "--reduce-on-plateau", Code::kUsage,
          "the optimizer follows a schedule; give --learning-rate for a rate that can be reduced");
    }
    if (validation.count > 0) require_steps(task, Pass::kEvaluate, validation, batch_size_);
    if (options.on_ready) hooks_.on_ready(model_so_far());
    if (Ranks::world().count() > 1)
      Ranks::world().roll_call(terms_of(task, training, validation, batch_size_, options));
  }

  Fitted run() {
    Lifeline lifeline(runner_);
    try {
      run_epochs(lifeline);
      Ranks::world().call_off();
    } catch (const Error& error) {
      if (done_ == 0) throw;
      break_off(lifeline, error.findings());
    } catch (const std::bad_alloc&) {
      if (done_ == 0) throw;
      break_off(lifeline, {{.message = "there is not enough memory"}});
    } catch (const std::exception& error) {
      if (done_ == 0) throw;
      break_off(lifeline, {bug_finding(error)});
    }
    const bool is_sound = fitted_.end == End::kCompleted || fitted_.end == End::kStoppedEarly;
    // As in Keras, the best epoch is kept even if the epochs have run out before the patience.
    if (!is_sound || !options_.early_stopping || !fitted_.model) fitted_.model = model_so_far();
    return std::move(fitted_);
  }

 private:
  void run_epochs(Lifeline& lifeline) {
    for (int64_t epoch = 0; epoch < options_.epochs && fitted_.end == End::kCompleted; ++epoch) {
      if (run_epoch(epoch, lifeline)) review_epoch(lifeline);
    }
    if (fitted_.end != End::kNotFinite && !lifeline.state_is_finite()) give_up(lifeline);
    if (fitted_.end == End::kCompleted)
      adopt_averages(runner_.program_at(0), runner_.weights(), runner_.state());
  }

  // It asks nothing of the other ranks, which may know nothing of the fault.
  void break_off(Lifeline& lifeline, const std::vector<Finding>& findings) {
    std::ranges::copy(findings, std::back_inserter(fitted_.findings));
    fitted_.end = End::kFailed;
    if (!is_finite(runner_.state())) lifeline.restore();
  }

  bool is_told_to_stop(bool has_been_told = false) const {
    return Ranks::world().any(has_been_told || (options_.should_stop && options_.should_stop()));
  }

  ModelFile model_so_far() const {
    return trained_model(task_, runner_.program_at(0), runner_.weights(), runner_.state());
  }

  // Null if it follows a schedule.
  Tensor* rate() {
    const auto found = runner_.state().variables.find(keras::kRateKey);
    return found == runner_.state().variables.end() ? nullptr : &found->second;
  }

  void choose_monitor() {
    const std::string usual = validation_.count > 0 ? "val_loss" : "loss";
    monitor_ = options_.monitor.empty() ? usual : options_.monitor;
    std::vector<std::string> names;
    for (const Series& series : runner_.series()) {
      names.push_back(series.name);
      if (validation_.count > 0)
        names.push_back(fmt::format("{}{}", kValidationPrefix, series.name));
      if (std::ranges::count(names, monitor_) == 0) continue;
      sign_ = series.lower_is_better ? 1 : -1;
      return;
    }
    blame("--monitor", Code::kUsage, "there is no `{}` to monitor, only {}", monitor_,
          fmt::join(names, ", "));
  }

  void give_up(Lifeline& lifeline) {
    fitted_.findings.push_back(lifeline.go_back(done_ - 1));
    fitted_.end = End::kNotFinite;
  }

  // Returns whether it got to the end.
  bool run_epoch(int64_t epoch, Lifeline& lifeline) {
    for (int64_t step = 1; step <= runner_.steps(); ++step) {
      const bool is_sound =
          done_ == 0 || done_ % kStepsBetweenCopies != 0 || lifeline.secure(done_);
      if (is_sound) {
        runner_.run(done_, nullptr);
        ++done_;
      }
      progress_ = {epoch + 1, step, runner_.steps(), runner_.samples_after(done_ - 1),
                   runner_.loss()};
      if (!is_sound || !std::isfinite(progress_.loss)) {
        give_up(lifeline);
        return false;
      }
      if (is_told_to_stop(options_.on_step && !options_.on_step(progress_))) {
        runner_.pool_statistics();
        fitted_.end = End::kInterrupted;
        return false;
      }
    }
    runner_.pool_statistics();
    return true;
  }

  // Empty if it is told to stop.
  Figures measure_epoch() {
    Figures figures = runner_.figures();
    if (validation_.count > 0) {
      // Inference folds the weights into its plan, so that is compiled for each epoch's.
      Task now = task_;
      now.model = model_so_far();
      const Figures validated =
          evaluate(now, validation_, batch_size_, threads_, [&] { return is_told_to_stop(); });
      if (validated.empty()) return {};
      for (const auto& [name, value, each] : validated) {
        figures.push_back({fmt::format("{}{}", kValidationPrefix, name), value, each});
      }
    }
    if (options_.reduce_on_plateau) figures.push_back({"learning_rate", load<double>(*rate())});
    return figures;
  }

  void review_epoch(Lifeline& lifeline) {
    const Figures figures = measure_epoch();
    if (figures.empty()) {
      fitted_.end = End::kInterrupted;
      return;
    }
    fitted_.history.push_back(figures);
    if (options_.on_epoch) options_.on_epoch(progress_, figures);
    const double score = sign_ * std::ranges::find(figures, monitor_, &Figure::name)->value;
    since_best_.observe(score);
    if (since_best_.waited == 0 && (options_.on_best || options_.early_stopping) &&
        lifeline.state_is_finite()) {
      fitted_.model = model_so_far();
      if (options_.on_best) hooks_.on_best(*fitted_.model);
    }
    if (options_.early_stopping && since_best_.waited >= *options_.early_stopping) {
      fitted_.end = End::kStoppedEarly;
    }
    plateau_.observe(score);
    if (options_.reduce_on_plateau && plateau_.waited >= *options_.reduce_on_plateau) {
      plateau_.waited = 0;
      const double reduced = load<double>(*rate()) * kPlateauFactor;
      *rate() = make_scalar(rate()->dtype(), reduced);
      task_.compilation.optimizer = keras::with_learning_rate(task_.compilation.optimizer, reduced);
      // Steps that are repeated must have the rate that they had.
      if (!lifeline.secure(done_)) give_up(lifeline);
    }
  }

  Task& task_;
  Split validation_;
  const FitOptions& options_;
  ModelHooks hooks_;
  int64_t batch_size_;
  ThreadPool threads_;
  Runner runner_;
  std::string monitor_;
  double sign_ = 1;  // makes a lower score the better one
  Patience since_best_;
  Patience plateau_{kPlateauMargin};
  int64_t done_ = 0;  // steps, in all epochs
  Progress progress_;
  Fitted fitted_;
};

}  // namespace

int64_t batch_size_for(const Dataset& dataset, const FitOptions& options) {
  const int64_t size =
      options.batch_size.value_or(dataset.declared_batch().value_or(kKerasBatchSize));
  if (size < 1) blame("--batch-size", Code::kUsage, "the batch size must be at least 1");
  return size;
}

Fitted fit(Task task, Split training, Split validation, const FitOptions& options,
           ModelHooks hooks) {
  return Loop(task, training, validation, options, hooks).run();
}

}  // namespace trueshape::train
