#include "report/option_names.h"

#include <array>

#include <fmt/format.h>

namespace trueshape::report {
namespace {

// An option of the Python or JavaScript package. If `call` is empty, the option is an argument of
// whichever call takes the data.
struct Keyword {
  std::string_view call;
  std::string_view name;
};

// A name is empty where the interface has no such option.
struct OptionNames {
  std::string_view flag;
  std::string_view cpp;
  Keyword python;
  Keyword javascript;
  std::string_view control;  // its label on the page
  bool is_switch = false;
};

// In the order of OptionId.
// clang-format off
constexpr auto kOptionNames = std::to_array<OptionNames>({
  {"--input", "Samples::inputs", {"", "x"}, {"", "x"}, "Input"},
  {"--label", "Samples::labels", {"", "y"}, {"", "y"}, "Labels"},
  {"--sample-weight", "Samples::weights", {"", "sample_weight"}, {"", "sampleWeight"}},
  {"--label-shape", "label_shapes"},
  {"--label-column", "Samples::label_column"},
  {"--shape", "Options::shapes", {"trueshape.load(path, ", "shapes"}, {"loadGraphModel(path, ", "shapes"}, "Shape"},
  {"--output", "Options::outputs", {"trueshape.load(path, ", "outputs"}, {"loadGraphModel(path, ", "outputs"}},
  {"--signature", "Options::signature", {"trueshape.load(path, ", "signature"}, {"loadGraphModel(path, ", "signature"}},
  {"--weights", "Model::load(architecture, weights)"},
  {"--scale", "Options::scale", {}, {}, "Pixels"},
  {"--batch-size", "batch_size", {"", "batch_size"}, {"", "batchSize"}},
  {"--max-memory"},
  {"--loss", "Objective::loss", {"model.compile(", "loss"}, {"model.compile(", "loss"}},
  {"--optimizer", "Objective::optimizer", {"model.compile(", "optimizer"}, {"model.compile(", "optimizer"}},
  {"--metrics", "Objective::metrics", {"model.compile(", "metrics"}, {"model.compile(", "metrics"}},
  {"--learning-rate", "Objective::learning_rate", {"model.compile(", "learning_rate"}, {"model.compile(", "optimizer"}},
  {"--freeze", "Objective::frozen", {"model.compile(", "freeze"}, {"model.compile(", "freeze"}},
  {"--classes", "Objective::classes", {"model.compile(", "classes"}, {"model.compile(", "classes"}},
  {"--validation-split", "FitOptions::validation_split", {"", "validation_split"}, {"", "validationSplit"}},
  {"--monitor", "FitOptions::monitor"},
  {"--reduce-on-plateau", "FitOptions::reduce_on_plateau"},
  {"--target", "FixOptions::target", {"trueshape.fix(model, ", "target"}, {"model.fix(", "target"}, "Target"},
  {"--calibrate", "FixOptions::calibration", {"trueshape.fix(model, ", "calibration"}, {"model.fix(", "calibration"}, "Calibration"},
  {"--change-layers", "FixOptions::changes_layers", {"", "change_layers"}, {"", "changeLayers"}, "May change layers", true},
  {"--force", "ConvertOptions::overwrites", {"", "overwrite"}, {}, "", true},
  {"--skip_op_check", "ConvertOptions::skips_op_check", {}, {}, "", true},
  {"--custom-objects", "", {"trueshape.load(path, ", "custom_objects"}},
});
// clang-format on
static_assert(kOptionNames.size() == static_cast<size_t>(OptionId::kCustomObjects) + 1);

// Empty if the interface lacks the option.
std::string_view own_name(const OptionNames& names, Interface interface) {
  switch (interface) {
    case Interface::kCommand:
      return names.flag;
    case Interface::kCpp:
      return names.cpp;
    case Interface::kPython:
      return names.python.name;
    case Interface::kJavaScript:
      return names.javascript.name;
    case Interface::kPage:
      return names.control;
  }
  return {};
}

}  // namespace

std::string option_name(OptionId option, Interface interface) {
  const std::string_view name = own_name(kOptionNames[static_cast<size_t>(option)], interface);
  return std::string(name.empty() ? name_of(option) : name);
}

std::string option_use(OptionId option, Interface interface, std::string_view value) {
  const OptionNames& names = kOptionNames[static_cast<size_t>(option)];
  const std::string_view name = own_name(names, interface);
  std::string flag = fmt::format("{}{}{}", names.flag, value.empty() ? "" : " ", value);
  if (interface == Interface::kCommand) return flag;
  if (name.empty()) return fmt::format("the `trueshape` command's `{}`", names.flag);
  if (interface == Interface::kPage)
    return fmt::format("the “{}” {}", name, names.is_switch ? "box" : "field");

  const bool is_python = interface == Interface::kPython;
  if (names.is_switch) value = is_python ? "True" : "true";
  const std::string_view call = (is_python ? names.python : names.javascript).call;
  if (value.empty() && (interface == Interface::kCpp || call.empty()))
    return fmt::format("`{}`", name);
  if (interface == Interface::kCpp) return fmt::format("`{} = {}`", name, value);
  if (value.empty()) value = "...";
  const std::string argument =
      is_python ? fmt::format("{}={}", name, value) : fmt::format("{{{}: {}}}", name, value);
  return fmt::format("`{}{}{}`", call, argument, call.empty() ? "" : ")");
}

}  // namespace trueshape::report
