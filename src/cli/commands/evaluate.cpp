#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/training_options.h"
#include "report/history.h"
#include "report/text.h"

namespace trueshape::cli {
namespace {

int evaluate(const Arguments& arguments, Console& console) {
  const FitOptions fit{.batch_size = arguments.integer("--batch-size"),
                       .threads = threads_of(arguments)};
  const Options options = model_options(arguments);
  const Objective objective = objective_of(arguments);
  const auto [report, figures] =
      evaluate_model(load_model(arguments), samples_of(arguments), objective, fit, options);
  console.show(report);
  report::Table table("ll");
  for (const auto& [name, value, each] : figures)
    table.add({name, each.empty() ? fmt::format("{:.6g}", value) : fmt::format("{::.6g}", each)});
  console.print(table.render());
  return console.finish(report, {{"figures", report::figures_json(figures)}});
}

}  // namespace

Command evaluate_command() {
  return {
      "evaluate",
      "Report a model's loss and metrics on labelled data",
      {"MODEL"},
      with_model_options(with_label_options({kWeights, kInput, kTrainingBatch, kScale, kThreads})),
      evaluate,
      {"model.keras --input table.csv --label-column species"}};
}

}  // namespace trueshape::cli
