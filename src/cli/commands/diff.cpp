#include "trueshape/diff.h"

#include <cmath>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "core/base/fail.h"

namespace trueshape::cli {
namespace {

Comparison compare(const Arguments& arguments) {
  const DiffOptions options{model_options(arguments), arguments.number("--tolerance"),
                            threads_of(arguments)};
  const std::vector<std::string>& sides = arguments.operands;
  const bool is_half = arguments.has("--precision");
  if (is_half && arguments.text("--precision") != "f16") {
    fail_with_cause("--precision", Code::kUsage, "--precision takes f16, not `{}`",
                    arguments.text("--precision"));
  }
  if (sides.size() != (is_half ? 1 : 2)) {
    fail(Code::kUsage, "diff takes two models, or one with --precision f16");
  }
  return is_half ? diff_half_precision(sides[0], options, data_of(arguments))
                 : diff(sides[0], sides[1], options, data_of(arguments));
}

int run_diff(const Arguments& arguments, Console& console) {
  const auto [report, agreeing, difference] = compare(arguments);
  console.show(report, stdout);
  const bool has_outputs = !report.outputs.empty() && std::isfinite(difference);
  const std::string closeness =
      difference == 0 ? "the same" : fmt::format("within {:.2g}", difference);
  console.print(fmt::format("{} {}{}\n", count_of(agreeing, "tensor"),
                            agreeing == 1 ? "agrees" : "agree",
                            has_outputs ? ", and the outputs are " + closeness : ""));
  Json::Object extra = {{"tensors_agreeing", agreeing},
                        {"largest_difference", has_outputs ? Json(difference) : Json()}};
  if (report.outputs.empty()) extra.emplace_back("format", nullptr);
  return console.finish(report, extra);
}

}  // namespace

Command diff_command() {
  return {"diff",
          "Run two models on one input, and name the first tensor where they part",
          {"A", "[B]"},
          with_model_options({
              kInput,
              {"--tolerance", "T", "the largest difference that counts as none (1e-4)"},
              {"--precision", "f16", "compare A with itself in half floats"},
              kScale,
              kThreads,
          }),
          run_diff,
          {"model.h5 web/model.json --input photo.jpg", "model.h5 --precision f16"}};
}

}  // namespace trueshape::cli
