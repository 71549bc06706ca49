#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/output_summary.h"
#include "cli/outputs.h"
#include "core/base/fail.h"
#include "io/containers/npy.h"
#include "report/report_json.h"
#include "report/text.h"
#include "trueshape/predictor.h"

namespace trueshape::cli {
namespace {

int run(const Arguments& arguments, Console& console) {
  const std::filesystem::path destination =
      result_path(arguments, "-o", {"a model's outputs", {".npz", ".npy"}, holds_written_arrays});
  const std::optional<int64_t> batch_size = arguments.integer("--batch-size");
  const std::optional<int> threads = threads_of(arguments);
  const Options options = model_options(arguments);
  const Prediction prediction =
      Predictor(load_model(arguments), options, threads).predict(data_of(arguments), batch_size);
  const Report& report = prediction.report;
  console.show(report);
  if (report.verdict() != Verdict::kOk) return console.finish(report);

  if (!destination.empty()) {
    prediction.save(destination);
    console.print(fmt::format("wrote {} to {}\n",
                              count_of(std::ssize(prediction.outputs), "output"),
                              report::printable(destination.string())));
    return console.finish(report);
  }
  Json outputs = report::json_array(report.outputs);
  for (size_t i = 0; i < prediction.outputs.size(); ++i) {
    if (console.is_json()) {
      add_output_summary(prediction.outputs[i].tensor, outputs.as_array()[i]);
    } else {
      console.print(describe_output(prediction.outputs[i]));
    }
  }
  return console.finish(report, {{"outputs", outputs}});
}

}  // namespace

Command run_command() {
  return {
      "run",
      "Compute a model's outputs",
      {"MODEL"},
      with_model_options({
          kInput,
          {"-o", "FILE", "write the outputs to an .npz or .npy file, rather than describe them"},
          kForce,
          {"--batch-size", "N", "samples at a time (32 for a Keras model, all for a graph)"},
          kWeights,
          kScale,
          kThreads,
      }),
      run,
      {"model.keras --input photo.jpg --scale 0:1",
       "saved_model.tar.gz --input ids=ids.npy -o out.npz"}};
}

}  // namespace trueshape::cli
