#include "cli/training_outputs.h"

#include "cli/options.h"
#include "core/base/file_extensions.h"
#include "core/base/os.h"
#include "core/base/output_file.h"
#include "report/history.h"
#include "report/text.h"

namespace trueshape::cli {
namespace {

namespace fs = std::filesystem;
using End = Training::End;

fs::path without_slash(const fs::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

fs::path real_name(const fs::path& path) {
  std::error_code unreadable;
  return without_slash(
      fs::weakly_canonical(fs::absolute(follow_links(path), unreadable), unreadable));
}

// A missing folder is more often a typo than a request to create it, so it is refused.
void require_folder_for(const fs::path& path) {
  const fs::path folder = without_slash(path).parent_path();
  if (std::error_code unreadable; folder.empty() || fs::is_directory(folder, unreadable)) return;
  fail_with_cause(path.string(), Code::kBadFile, "{}: there is no folder {} to write it in",
                  path.string(), folder.string());
}

// The tag that marks a checkpoint's main file. It holds the file's modification time, so it no
// longer matches once anything else writes to the file.
std::string checkpoint_tag(const fs::path& file) {
  std::error_code absent;
  return fmt::format(
      "checkpoint {}",
      static_cast<int64_t>(fs::last_write_time(file, absent).time_since_epoch().count()));
}

bool is_earlier_checkpoint(const fs::path& path, Format format) {
  const std::vector<fs::path> files = files_replaced_at(path, format);
  return !files.empty() && os::read_tag(files.front()) == checkpoint_tag(files.front());
}

// An unused name in `folder`: "tuned.last-good.keras", then "tuned.last-good-2.keras".
fs::path spare_name(const fs::path& folder, const fs::path& wanted, std::string_view mark,
                    Format format) {
  std::string stem = real_name(wanted).filename().string();
  stem.resize(stem.size() - known_extension(stem).size());
  // A new folder keeps a model of several files apart from all others.
  const std::string_view extension = usual_extension(format);
  for (int number = 1;; ++number) {
    const fs::path path =
        folder / fmt::format("{:.200}.{}{}{}", stem, mark,
                             number > 1 ? fmt::format("-{}", number) : "", extension);
    if (std::error_code absent; !fs::exists(fs::symlink_status(without_slash(path), absent)))
      return path;
  }
}

void add_new(std::vector<Finding>& findings, const std::vector<Finding>& more) {
  for (const Finding& finding : more) {
    if (std::ranges::count(findings, finding.message, &Finding::message) == 0)
      findings.push_back(finding);
  }
}

std::string_view describe_model(End end) {
  static constexpr std::array<std::string_view, 5> kDescriptions = {
      "the last good weights", "the trained model", "the model of the best epoch",
      "the model so far", "the last good weights"};
  return kDescriptions[static_cast<size_t>(end)];
}

}  // namespace

TrainingOutputs::TrainingOutputs(const Arguments& arguments, const Model& model, Console& console)
    : console_(console), part_(model_options(arguments)), threads_(threads_of(arguments)) {
  model_.path = output_path(arguments);
  model_.format = output_format(arguments, model_.path, model);
  model_.overwrites = arguments.has(kForce.flag);
  if (arguments.has("--checkpoint")) checkpoint_ = plan_checkpoint(arguments, model);
  history_ = arguments.text("--history");
  plot_ = arguments.text("--plot");
  require_folder_for(model_.path);
  require_separate_paths();
  result_path(arguments, "--history", {"a history", {".json"}, report::is_history});
  result_path(arguments, "--plot", {"a plot", {".svg"}, report::is_plot});
}

TrainingOutputs::ModelOutput TrainingOutputs::plan_checkpoint(const Arguments& arguments,
                                                              const Model& model) const {
  const fs::path path = output_path(arguments, "--checkpoint");
  require_folder_for(path);
  const bool is_the_output = real_name(path) == real_name(model_.path);
  const Format format =
      is_the_output ? model_.format : format_named_by(path, model).value_or(model.format());
  return {path, format, arguments.has(kForce.flag) || is_earlier_checkpoint(path, format)};
}

bool TrainingOutputs::is_checkpoint_the_output() const {
  const auto home = [](const ModelOutput& output) {
    return real_name(main_file_at(output.path, output.format));
  };
  return home(checkpoint_) == home(model_);
}

// Outputs need separate paths, except that the final model may replace the checkpoint.
void TrainingOutputs::require_separate_paths() const {
  std::map<fs::path, std::string_view> flags;
  for (const auto& [flag, output] : {std::pair("-o", model_), {"--checkpoint", checkpoint_}}) {
    if (output.path.empty()) continue;
    flags.emplace(real_name(output.path), flag);
    flags.emplace(real_name(main_file_at(output.path, output.format)), flag);
  }
  for (const auto& [flag, path] : {std::pair("--history", history_), {"--plot", plot_}}) {
    if (path.empty()) continue;
    const auto [earlier, is_new] = flags.emplace(real_name(path), flag);
    if (is_new) continue;
    fail_with_cause(flag, Code::kUsage, "{} would overwrite {}, which {} writes", flag,
                    path.string(), earlier->second);
  }
}

ConvertOptions TrainingOutputs::options_for(const ModelOutput& output) const {
  return {.format = output.format, .overwrites = output.overwrites, .threads = threads_};
}

void TrainingOutputs::dry_run(const Model& model) const {
  for (const ModelOutput* output : {&model_, &checkpoint_}) {
    if (output->path.empty()) continue;
    ConvertOptions how = options_for(*output);
    how.is_dry_run = true;
    const Conversion trial = save(model, output->path, how, part_);
    if (!trial.is_written) throw Error(trial.report.findings);
  }
}

bool TrainingOutputs::write(const Model& model, const ModelOutput& output,
                            std::vector<Finding>& findings) const {
  const Conversion result = save(model, output.path, options_for(output), part_);
  add_new(findings, result.report.findings);
  return result.is_written;
}

void TrainingOutputs::keep_best(const Model& best) {
  unwritten_best_ = best;
  if (checkpoint_.path.empty()) return;
  if (!write(best, checkpoint_, checkpoint_faults_)) {
    console_.show({.findings = checkpoint_faults_});
    return;
  }
  unwritten_best_.reset();
  checkpoint_.overwrites = true;
  if (is_checkpoint_the_output()) model_.overwrites = true;
  const std::vector<fs::path> files = files_replaced_at(checkpoint_.path, checkpoint_.format);
  if (!files.empty()) os::write_tag(files.front(), checkpoint_tag(files.front()));
}

// Writes the model under a spare name: beside the output, or else in the current or the temporary
// folder. It keeps the model's own format, so that no conversion can fail.
fs::path TrainingOutputs::write_elsewhere(const Model& model, std::string_view mark,
                                          std::vector<Finding>& findings) const {
  fs::path beside = without_slash(model_.path).lexically_normal().parent_path();
  std::error_code none;
  for (const fs::path& folder : {beside, fs::path(), fs::temp_directory_path(none)}) {
    const fs::path path = spare_name(folder, model_.path, mark, model.format());
    if (write(model, {path, model.format()}, findings)) return without_slash(path);
  }
  return {};
}

fs::path TrainingOutputs::finish(Training& training) {
  std::vector<Finding> findings = checkpoint_faults_;
  // An unfinished training never overwrites a model, even with --force.
  const bool is_finished = training.end == End::kCompleted || training.end == End::kStoppedEarly;
  ModelOutput output = model_;
  output.overwrites &= is_finished;
  std::vector<Finding> refusals;
  fs::path written = model_.path;
  if (!write(*training.model, output, is_finished ? findings : refusals))
    written = write_elsewhere(*training.model, "last-good", findings);
  const auto announce = [&](End end, const fs::path& path) {
    if (path.empty()) return;
    console_.announce(
        fmt::format("wrote {} to {}\n", describe_model(end), report::printable(path.string())));
  };
  if (unwritten_best_ && !is_finished)
    announce(End::kStoppedEarly, write_elsewhere(*unwritten_best_, "best", findings));
  announce(training.end, written);

  for (const auto& [path, contents] :
       {std::pair(history_, report::history_json(training.history).dump() + '\n'),
        {plot_, report::plot_svg(training.history)}}) {
    try {
      if (!path.empty()) write_file(path, contents);
    } catch (const Error& error) {
      findings.push_back(error.finding());
    }
  }
  add_new(training.report.findings, findings);
  std::ranges::stable_sort(training.report.findings, {}, &Finding::severity);
  return written;
}

}  // namespace trueshape::cli
