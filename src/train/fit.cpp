#include "train/fit.h"

#include "core/base/bug.h"
#include "core/base/places.h"
#include "frontends/keras/traced/annotations.h"
#include "train/epoch_loop.h"
#include "train/rank_settings.h"
#include "train/ranks/ranks.h"
#include "train/split_feed.h"

namespace trueshape::train {
namespace {

// Python code may compare the samples of a batch, and a rank has only some of them.
void require_no_python_parts(const Task& task) {
  const auto* layers = task.model.as<keras::Document>();
  if (!layers ||
      !(keras::has_python_parts(layers->model) || keras::has_python_parts(layers->compile)))
    return;
  throw Error(
      about_option(OptionId::kCustomObjects,
                   {.code = Code::kUnsupportedOp,
                    .message = "a model with Python parts cannot be trained on several ranks"}));
}

class Fit {
 public:
  Fit(Task task, Split training, Split validation, const FitOptions& options, ModelHooks hooks)
      : validation_(validation),
        options_(options),
        hooks_(hooks),
        batch_size_(batch_size_for(*training.dataset, options.batch_size)),
        driver_(std::move(task), Pass::kTrain, options.seed),
        feed_(driver_, training, batch_size_,
              options.shuffle ? std::optional(options.seed) : std::nullopt),
        loop_(driver_, {.epochs = options.epochs,
                        .validates = validation.count > 0,
                        .monitor = options.monitor,
                        .early_stopping = options.early_stopping,
                        .reduce_on_plateau = options.reduce_on_plateau}) {
    if (validation.count > 0)
      require_steps(driver_.task(), Pass::kEvaluate, validation, batch_size_);
    if (options.on_ready) hooks.on_ready(driver_.model());
    if (Ranks::world().count() > 1) {
      require_no_python_parts(driver_.task());
      Ranks::world().synchronize_start(
          rank_settings_of(driver_.task(), training, validation, batch_size_, options));
    }
  }

  Fitted run() {
    try {
      return run_to_end();
    } catch (const Error& error) {
      return break_off(error.findings());
    } catch (const std::bad_alloc&) {
      return break_off({{.message = "there is not enough memory"}});
    } catch (const std::exception& error) {
      return break_off({bug_finding(error)});
    }
  }

 private:
  Fitted run_to_end() {
    std::vector<Finding> findings;
    try {
      while (loop_.advance() != Phase::kFinished) {
        if (loop_.phase() == Phase::kEpochEnded) {
          report_epoch();
        } else if (!(loop_.phase() == Phase::kTraining ? train() : validate())) {
          loop_.interrupt();
        }
      }
    } catch (const Divergence& divergence) {
      findings = divergence.findings();
    }
    Ranks::world().mark_training_over();
    const Training::End end = findings.empty() ? loop_.end() : Training::End::kNotFinite;
    return {end, loop_.history(), driver_.model(), std::move(findings)};
  }

  // Ends a failed training, and must be called from a catch block. It does not communicate with the
  // other ranks, which may not know of the fault.
  Fitted break_off(std::vector<Finding> findings) {
    if (progress_.step == 0) throw;
    driver_.abandon();
    return {Training::End::kFailed, loop_.history(), driver_.model(), std::move(findings)};
  }

  // These two return false if they are told to stop.
  bool train() {
    for (int64_t step = 0; step < feed_.steps(); ++step) {
      progress_ = feed_.step();
      if (is_told_to_stop(options_.on_step && !options_.on_step(progress_))) return false;
    }
    return true;
  }

  bool validate() {
    SplitFeed feed(loop_.driver(), validation_, batch_size_);
    for (int64_t step = 0; step < feed.steps(); ++step) {
      if (is_told_to_stop()) return false;
      feed.step();
    }
    return true;
  }

  void report_epoch() {
    if (options_.on_epoch) options_.on_epoch(progress_, loop_.history().back());
    if (options_.on_best && loop_.is_best_epoch()) hooks_.on_best(driver_.model());
  }

  bool is_told_to_stop(bool has_been_told = false) const {
    return Ranks::world().any(has_been_told || (options_.should_stop && options_.should_stop()));
  }

  Split validation_;
  const FitOptions& options_;
  ModelHooks hooks_;
  int64_t batch_size_;
  StepDriver driver_;
  SplitFeed feed_;
  EpochLoop loop_;
  Progress progress_;
};

}  // namespace

Fitted fit(Task task, Split training, Split validation, const FitOptions& options,
           ModelHooks hooks) {
  return Fit(std::move(task), training, validation, options, hooks).run();
}

Figures evaluate(Task task, Split split, std::optional<int64_t> batch_size) {
  StepDriver driver(std::move(task), Pass::kEvaluate);
  SplitFeed feed(driver, split, batch_size_for(*split.dataset, batch_size));
  for (int64_t step = 0; step < feed.steps(); ++step) feed.step();
  return driver.figures();
}

}  // namespace trueshape::train
