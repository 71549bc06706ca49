#include "trueshape/fix.h"

#include <cmath>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/outputs.h"
#include "cli/target_option.h"
#include "cli/training_options.h"
#include "core/base/fail.h"
#include "report/report_json.h"
#include "report/text.h"

namespace trueshape::cli {
namespace {

std::string describe_fix(const Fix& result) {
  std::string text = result.changes.empty() ? "there was nothing to repair\n" : "";
  for (const auto& [description, changes_numbers] : result.changes) {
    text += fmt::format("- {}{}\n", report::printable(description),
                        changes_numbers ? " (this changes the outputs)" : "");
  }
  if (!result.difference)
    return text + "the outputs could not be compared with those of the original\n";
  if (*result.difference == 0) return text + "on sample input, the outputs are the same\n";
  if (std::isinf(*result.difference))
    return text + "on sample input, the outputs have changed shape\n";
  return text +
         fmt::format("on sample input, the outputs changed by {:.2g} of their largest value\n",
                     *result.difference);
}

int run_fix(const Arguments& arguments, Console& console) {
  const bool writes = !arguments.has("--dry-run");
  const std::filesystem::path destination = writes ? output_path(arguments) : "";
  const Model model = load_model(arguments);
  const FixOptions options{model_options(arguments),
                           target_of(arguments),
                           output_format(arguments, destination, model),
                           samples_of(arguments),
                           shapes_of(arguments, "--label-shape"),
                           arguments.text("--loss"),
                           arguments.has("--change-layers"),
                           data_of(arguments, "--calibrate"),
                           threads_of(arguments)};
  Fix result = fix(model, options);
  if (!result.model) return console.finish(result.report);
  // Notes on how much memory the target needs are left for `check` to report.
  std::erase_if(result.report.findings, [](const Finding& finding) {
    return finding.code == Code::kTargetMemory && finding.severity == Severity::kNote;
  });
  console.show(result.report);
  console.print(describe_fix(result));
  if (writes) {
    const Conversion saved = save(*result.model, destination,
                                  {.format = result.model->format(),
                                   .verifies = false,
                                   .overwrites = arguments.has(kForce.flag)});
    if (!saved.is_written) throw Error(saved.report.findings);
    console.print(fmt::format("wrote {}\n", report::printable(destination.string())));
  }
  return console.finish(result.report, {{"changes", report::json_array(result.changes)},
                                        {"difference", report::finite_or_null(result.difference)}});
}

}  // namespace

Command fix_command() {
  return {"fix",
          "Write a repaired copy of a model, and list every change",
          {"MODEL"},
          with_model_options({
              {"-o", "OUT", "where to write it"},
              {"--dry-run", "", "list the changes, and write nothing"},
              {"--to", "FORMAT", "default: the one that OUT's extension names, or the model's own"},
              kForce,
              kTarget,
              {"--calibrate", "[NAME=]FILE",
               "inputs from which to estimate lost batch norm statistics", true},
              kInput,
              {"--label", "[NAME=]FILE", "labels that the loss is to fit", true},
              {"--label-shape", "[NAME=]DIMS", "their shape, without data", true},
              {"--loss", "LOSS", "the one that it will be trained with, if not its own"},
              {"--change-layers", "", "also make the changes to layers that `check` suggests"},
              kWeights,
              kScale,
              kThreads,
          }),
          run_fix,
          {"frozen.pb --dry-run", "saved_model/ --target tfjs-webgl -o fixed/"}};
}

}  // namespace trueshape::cli
