#include "trueshape/convert.h"

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/converter_flags.h"
#include "cli/options.h"
#include "cli/outputs.h"
#include "core/base/fail.h"
#include "report/report_json.h"
#include "report/summary_text.h"
#include "report/text.h"

namespace trueshape::cli {
namespace {

std::filesystem::path destination_of(const Arguments& arguments) {
  if (arguments.has("-o") == (arguments.operands.size() > 1)) {
    fail_with_cause("-o", Code::kUsage, "say once where to write: with -o OUT, or after the model");
  }
  return arguments.has("-o") ? output_path(arguments)
                             : std::filesystem::path(arguments.operands[1]);
}

// If no flag names a format, the destination's file name decides.
Format chosen_format(const Arguments& arguments, const std::filesystem::path& destination,
                     const Model& model) {
  if (const std::optional<Format> chosen = target_format(arguments)) return *chosen;
  const Format usual = converter_format(arguments, model.format());
  return arguments.has("--output_format") ? usual
                                          : format_named_by(destination, model).value_or(usual);
}

int run_conversion(const Arguments& arguments, Console& console) {
  const std::filesystem::path destination = destination_of(arguments);
  Options part = model_options(arguments);
  ConvertOptions how{.keras_version = arguments.integer("--keras-version"),
                     .includes_optimizer =
                         arguments.has("--include-optimizer") ? std::optional(true) : std::nullopt,
                     .verifies = !arguments.has("--no-verify"),
                     .overwrites = arguments.has(kForce.flag),
                     .threads = threads_of(arguments)};
  read_converter_flags(arguments, how, part);
  const Model model = load_model(arguments);
  how.format = chosen_format(arguments, destination, model);

  const Conversion result = convert(model, destination, how, part);
  console.show(result.report);
  if (result.is_written) {
    console.print(report::describe_interface(result.report));
    if (result.difference)
      console.print(
          fmt::format("largest difference from the source: {:.2g}\n", *result.difference));
    if (result.quantization_error)
      console.print(fmt::format("after quantising: {:.2g}\n", *result.quantization_error));
  }
  console.print(result.is_written
                    ? fmt::format("wrote {}\n", report::printable(destination.string()))
                    : "nothing was written\n");
  return console.finish(
      result.report, {{"written", result.is_written},
                      {"difference", report::finite_or_null(result.difference)},
                      {"quantization_error", report::finite_or_null(result.quantization_error)}});
}

}  // namespace

Command convert_command() {
  return {
      "convert",
      "Write a model in another format; also takes the flags of tensorflowjs_converter",
      {"MODEL", "[OUT]"},
      with_converter_flags(with_model_options({
          kWeights,
          kTo,
          {"-o", "OUT", "the file or folder to write"},
          {"--keras-version", "2|3", "which Keras is to load it; by default the one that wrote it"},
          {"--include-optimizer", "",
           "keep the optimizer's state in a model for TensorFlow.js too"},
          {"--no-verify", "", "do not run the result beside the source"},
          kForce,
          kThreads,
      })),
      run_conversion,
      {"saved_model/ --to tfjs_graph_model -o web/", "model.h5 -o model.keras"}};
}

}  // namespace trueshape::cli
