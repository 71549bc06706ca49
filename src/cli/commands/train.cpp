#include <csignal>

#include "base/fail.h"
#include "base/output_file.h"
#include "base/output_folder.h"
#include "base/ranks.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/history.h"
#include "cli/options.h"
#include "cli/progress_bar.h"
#include "cli/text.h"
#include "cli/training_options.h"
#include "trueshape/convert.h"

namespace trueshape::cli {
namespace {

namespace fs = std::filesystem;
using End = Training::End;

// What a shell reports of a process that a signal has ended.
constexpr int kSignalStatus = 128;

volatile std::sig_atomic_t caught_signal = 0;

// The first signal ends the training after its step, and a second one ends the process.
extern "C" void note_signal(int number) {
  caught_signal = number;
  std::signal(number, SIG_DFL);
}

bool is_writer() { return Ranks::world().index() == 0; }

// Empty if the flag is absent, or if another rank does the writing. A folder that is missing must
// not show only after hours.
fs::path destination(const Arguments& arguments, std::string_view flag) {
  if (!is_writer() || (!arguments.has(flag) && flag != "-o")) return {};
  const fs::path path = output_path(arguments, flag);
  const fs::path folder = (path.has_filename() ? path : path.parent_path()).parent_path();
  std::error_code unreadable;
  if (!folder.empty() && !fs::is_directory(folder, unreadable)) {
    blame(path.string(), Code::kBadFile, "{}: there is no folder {} to write it in", path.string(),
          folder.string());
  }
  return path;
}

// Only the checkpoint may share a path, with the model that then replaces it.
void require_separate_outputs(const Arguments& arguments) {
  std::map<fs::path, std::string_view> flags;
  for (const std::string_view flag : {"-o", "--checkpoint", "--history", "--plot"}) {
    if (!arguments.has(flag)) continue;
    std::error_code unreadable;
    const fs::path path =
        fs::weakly_canonical(fs::absolute(arguments.text(flag), unreadable), unreadable);
    const auto [earlier, is_new] = flags.emplace(path, flag);
    if (is_new || path.empty() || flag == "--checkpoint") continue;
    blame(flag, Code::kUsage, "{} would overwrite {}, which {} writes", flag, arguments.text(flag),
          earlier->second);
  }
}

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
    blame("--validation-split", Code::kUsage,
          "give --validation-split or --validation-input, not both");
  }
  return fit;
}

std::string_view name_of(End end) {
  static constexpr std::array<std::string_view, 5> kNames = {"failed", "completed", "stopped-early",
                                                             "interrupted", "not-finite"};
  return kNames[static_cast<size_t>(end)];
}

std::string_view describe_model(End end) {
  static constexpr std::array<std::string_view, 5> kDescriptions = {
      "", "the trained model", "the model of the best epoch", "the model so far",
      "the last good weights"};
  return kDescriptions[static_cast<size_t>(end)];
}

void save_as(const Model& model, std::optional<Format> format, const fs::path& path,
             const Options& part) {
  if (format.value_or(model.format()) == model.format()) {
    model.save(path);
    return;
  }
  const Conversion result =
      convert(model, path, {.format = *format, .verifies = false, .overwrites = true}, part);
  if (!result.is_written) throw Error(result.report.findings);
}

int train(const Arguments& arguments, Console& console) {
  require_separate_outputs(arguments);
  const fs::path output = destination(arguments, "-o");
  const fs::path checkpoint = destination(arguments, "--checkpoint");
  const fs::path history = destination(arguments, "--history");
  const fs::path plot = destination(arguments, "--plot");
  const Options options = model_options(arguments);
  const Objective objective = objective_of(arguments);
  FitOptions fit = fit_options(arguments);
  const Model model = load_model(arguments);

  const std::optional<Format> format = target_format(arguments);
  // A format that cannot hold the model is refused before the training, not after it.
  if (format && is_writer())
    save_as(model, format, OutputFolder(fs::temp_directory_path()).staging() / "model", options);

  ProgressBar bar(fit.epochs);
  fit.on_start = [&](const Report& report) {
    console.show(report);
    for (const int number : {SIGINT, SIGTERM}) std::signal(number, note_signal);
  };
  fit.on_step = [&](const Progress& progress) {
    if (is_writer()) bar.update(progress);
    return caught_signal == 0;
  };
  fit.on_epoch = [&](const Progress& progress, const Figures& figures) {
    bar.clear();
    console.print(
        fmt::format("epoch {}/{}  {}\n", progress.epoch, fit.epochs, describe_figures(figures)));
  };
  // All ranks have a say in whether an epoch is the best.
  if (arguments.has("--checkpoint")) {
    fit.on_best = [&](const Model& best) {
      if (is_writer()) best.save(checkpoint);
    };
  }
  const Training training = train_model(model, samples_of(arguments), objective, fit, options);
  bar.clear();
  console.show(training.report);

  if (training.model && is_writer()) {
    save_as(*training.model, format, output, options);
    if (!history.empty()) write_file(history, history_json(training.history).dump() + '\n');
    if (!plot.empty()) write_file(plot, plot_svg(training.history));
    console.print(
        fmt::format("wrote {} to {}\n", describe_model(training.end), printable(output.string())));
    console.print(doubt_name(output, format.value_or(model.format())));
  }
  const int status = console.finish(training.report, {{"end", name_of(training.end)},
                                                      {"history", history_json(training.history)},
                                                      {"ranks", Ranks::world().count()}});
  return training.end == End::kInterrupted ? kSignalStatus + caught_signal : status;
}

}  // namespace

Command train_command() {
  std::vector<Option> options = with_training_options({
      {"--input", "[NAME=]FILE",
       "data for one input, or a folder of images with a subfolder for each class", true},
      {"-o", "MODEL", "where to write the trained model, by default in the format that it came in"},
      kTo,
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
