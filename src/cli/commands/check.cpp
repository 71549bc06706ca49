#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "trueshape/model.h"

namespace trueshape::cli {
namespace {

int check(const Arguments& arguments, Console& console) {
  const Options options = model_options(arguments);
  const Report report = Model::load(arguments.operands[0]).check(options, data_of(arguments));
  if (!report.outputs.empty()) console.print(describe_interface(report) + '\n');
  console.show(report, stdout);
  console.print(fmt::format("verdict: {}\n", name_of(report.verdict())));
  return console.finish(report);
}

}  // namespace

Command check_command() {
  return {"check",
          "Say whether a model will load and run, from shapes alone",
          {"MODEL"},
          with_model_options({kInput, kScale}),
          check};
}

}  // namespace trueshape::cli
