#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/training_options.h"
#include "cli/training_outputs.h"
#include "cli/watchdog.h"
#include "core/base/fail.h"
#include "report/history.h"
#include "train/ranks/ranks.h"

namespace trueshape::cli {
namespace {

using End = Training::End;

// A shell reports a process that a signal has ended as this status plus the signal's number.
constexpr int kSignalStatus = 128;

FitOptions fit_options(const Arguments& arguments) {
  FitOptions fit{.epochs = arguments.integer("--epochs").value_or(1),
                 .batch_size = arguments.integer("--batch-size"),
                 .shuffle = !arguments.has("--no-shuffle"),
                 .seed = static_cast<uint64_t>(arguments.integer("--seed", 0).value_or(0)),
                 .threads = threads_of(arguments),
                 .validation = {data_of(arguments, "--validation-input"),
                                data_of(arguments, "--validation-label")},
                 .validation_split = arguments.number("--validation-split").value_or(0),
                 .monitor = arguments.text("--monitor"),
                 .early_stopping = arguments.integer("--early-stopping"),
                 .reduce_on_plateau = arguments.integer("--reduce-on-plateau")};
  if (fit.validation.labels.empty()) fit.validation.label_column = arguments.text("--label-column");
  if (arguments.has("--validation-split") && arguments.has("--validation-input")) {
    fail_with_cause("--validation-split", Code::kUsage,
                    "give --validation-split or --validation-input, not both");
  }
  return fit;
}

std::string_view name_of(End end) {
  static constexpr std::array<std::string_view, 5> kNames = {"failed", "completed", "stopped-early",
                                                             "interrupted", "not-finite"};
  return kNames[static_cast<size_t>(end)];
}

int train(const Arguments& arguments, Console& console) {
  if (!arguments.has("-o")) fail_with_cause("-o", Code::kUsage, "-o must say where to write");
  const Options options = model_options(arguments);
  const Objective objective = objective_of(arguments);
  FitOptions fit = fit_options(arguments);
  const Model model = load_model(arguments);
  // With several ranks, only rank 0 writes files.
  std::optional<TrainingOutputs> outputs;
  if (Ranks::world().index() == 0) outputs.emplace(arguments, model, console);

  Watchdog& watchdog = Watchdog::current();
  ProgressBar bar(fit.epochs);
  fit.on_start = [&](const Report& report) { console.show(report); };
  fit.on_ready = [&](const Model& untrained) {
    if (outputs) outputs->dry_run(untrained);
    watchdog.leave_to_command();
  };
  fit.on_step = [&](const Progress& progress) {
    if (outputs) bar.update(progress);
    return true;
  };
  fit.should_stop = [&] { return watchdog.should_stop(); };
  fit.on_epoch = [&](const Progress& progress, const Figures& figures) {
    bar.clear();
    console.print(fmt::format("epoch {}/{}  {}\n", progress.epoch, fit.epochs,
                              report::describe_figures(figures)));
  };
  // Every rank needs this hook, since all ranks take part in deciding whether an epoch is the best.
  if (arguments.has("--checkpoint") || fit.early_stopping) {
    fit.on_best = [&](const Model& best) {
      if (outputs) outputs->keep_best(best);
    };
  }
  Training training = train_model(model, samples_of(arguments), objective, fit, options);
  auto [signal, limit] = watchdog.take_stop_reason();
  const bool is_interrupted = training.end == End::kInterrupted;
  if (is_interrupted) limit = Ranks::world().first_finding(limit);
  if (is_interrupted && limit)
    training.report.findings.insert(training.report.findings.begin(), *limit);
  bar.clear();
  console.show(training.report);

  const std::filesystem::path written = training.model && outputs ? outputs->finish(training) : "";
  const int status =
      console.finish(training.report, {{"end", name_of(training.end)},
                                       {"history", report::history_json(training.history)},
                                       {"ranks", Ranks::world().count()},
                                       {"model", written.empty() ? Json() : written.string()}});
  // `signal` is 0 if the signal went to another rank.
  return is_interrupted && !limit ? kSignalStatus + signal : status;
}

}  // namespace

Command train_command() {
  std::vector<Option> options = with_training_options({
      {"--input", "[NAME=]FILE",
       "data for one input, or a folder of images with a subfolder for each class", true},
      {"-o", "MODEL",
       "where to write the trained model, in the format of its extension or else its own"},
      kTo,
      kForce,
  });
  options.insert(
      options.end(),
      {
          {"--epochs", "N", "passes over the samples (1)"},
          kTrainingBatch,
          {"--no-shuffle", "", "take the samples in their order"},
          {"--seed", "N", "for shuffling and dropout (0)"},
          {"--validation-split", "X", "hold back this share of the samples, from their end"},
          {"--validation-input", "[NAME=]FILE", "validate on other data after each epoch", true},
          {"--validation-label", "[NAME=]FILE", "its labels", true},
          {"--monitor", "NAME", "what makes an epoch the best (val_loss, or loss)"},
          {"--early-stopping", "N", "stop after N epochs without a best one, and keep the best"},
          {"--reduce-on-plateau", "N", "divide the learning rate by 10 after N such epochs"},
          {"--checkpoint", "MODEL", "write the model here after each best epoch"},
          {"--history", "FILE", "write each epoch's figures as JSON"},
          {"--plot", "FILE", "draw them as SVG"},
          kWeights,
          kScale,
          kThreads,
      });
  return {"train",
          "Fit a model to labelled data, and save it",
          {"MODEL"},
          with_model_options(options),
          train,
          {"model.keras --input x.npy --label y.npy --epochs 10 -o trained.keras",
           "model.h5 --input photos/ --classes 3 -o pets.h5"}};
}

}  // namespace trueshape::cli
