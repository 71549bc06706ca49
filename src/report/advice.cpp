#include "report/advice.h"

#include <algorithm>
#include <cctype>

#include "core/base/fail.h"
#include "core/base/places.h"
#include "io/containers/json.h"
#include "report/option_names.h"
#include "trueshape/target.h"

namespace trueshape::report {
namespace {

Json parsed(const std::string& json) { return Json::parse(Bytes("a suggestion", json)); }

// JSON is valid JavaScript, but Python needs None, True and False.
std::string as_python(const Json& json) {
  if (json.is_null()) return "None";
  if (json.is_bool()) return json.as_bool() ? "True" : "False";
  std::vector<std::string> items;
  if (json.is_array()) {
    for (const Json& item : json.as_array()) items.push_back(as_python(item));
    return fmt::format("[{}]", fmt::join(items, ", "));
  }
  if (!json.is_object()) return json.dump();
  for (const auto& [key, value] : json.as_object())
    items.push_back(fmt::format("{}: {}", Json(key).dump(), as_python(value)));
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

// The enumerator for a name: "kTfjsWebgl" for "tfjs-webgl".
std::string as_enumerator(std::string_view name) {
  std::string text = "k";
  for (bool starts_word = true; const char letter : name) {
    const bool is_gap = letter == '_' || letter == '-';
    if (!is_gap) text += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
    starts_word = is_gap;
  }
  return text;
}

// The sizes without brackets, with the free ones in quotes if that is asked for.
std::string list_sizes(const std::vector<ReportedDim>& shape, std::string_view comma, bool quotes) {
  std::vector<std::string> sizes;
  for (const ReportedDim& dim : shape) {
    const auto* name = std::get_if<std::string>(&dim);
    std::string& size = sizes.emplace_back(!name    ? std::to_string(std::get<int64_t>(dim))
                                           : quotes ? Json(*name).dump()
                                                    : *name);
    std::erase(size, ' ');
  }
  return fmt::to_string(fmt::join(sizes, comma));
}

std::string in_numpy(const action::ReshapeData& change) {
  using enum action::ReshapeData::Method;
  const std::vector<ReportedDim>& shape = *change.shape;
  switch (change.method) {
    case kAddAxes:
      if (change.axes.size() > 1) return "x[None, ..., None]";
      return change.axes.front() == 0 ? "x[None]" : "x[..., None]";
    case kDropFirstAxis:
      return "x[0]";
    case kTranspose:
      return fmt::format("x.transpose({})", fmt::join(change.axes, ", "));
    case kRepeatChannels:
      return "x.repeat(3, axis=-1)";
    default:
      return fmt::format("x.reshape(-1, {})",
                         list_sizes({shape.begin() + 1, shape.end()}, ", ", false));
  }
}

// The package's own tensors can only be reshaped, but it takes those of TensorFlow.js too.
std::string in_javascript(const action::ReshapeData& change) {
  using enum action::ReshapeData::Method;
  if (change.method == kTranspose)
    return fmt::format("TensorFlow.js's `tf.transpose(x, [{}])`", fmt::join(change.axes, ", "));
  if (change.method == kRepeatChannels) return "TensorFlow.js's `tf.concat([x, x, x], -1)`";
  return fmt::format("`x.reshape({})`", to_string(change.shape));
}

// Turns each kind of action into text. An edit to the model becomes a clause. Any other action
// becomes a phrase, such as a flag, that fits into the suggestion's own words.
class ActionWriter {
 public:
  explicit ActionWriter(Interface interface) : interface_(interface) {}

  std::string operator()(const action::ChangeSetting& edit) const {
    if (edit.old_value.empty())
      return fmt::format("set {}={} on `{}`", edit.setting, as_python(parsed(edit.value)),
                         edit.layer);
    return fmt::format("change the `{}` of `{}` from {} to {}", edit.setting, edit.layer,
                       edit.old_value, edit.value);
  }

  std::string operator()(const action::InsertLayer& edit) const {
    return fmt::format("put a {} layer before `{}`", edit.class_name, edit.before);
  }

  std::string operator()(const action::ResizeOutput& edit) const {
    std::string text =
        fmt::format("give `{}` {}", edit.layer,
                    count_of(edit.size, edit.setting == "units" ? "unit" : "filter"));
    if (!edit.is_only_output || is(kPage)) return text;
    return fmt::format("{}, as {} does", text, use(OptionId::kClasses, std::to_string(edit.size)));
  }

  std::string operator()(const action::UseLoss& edit) const {
    const Json loss = parsed(edit.loss);
    const std::string text = loss.is_string() ? loss.as_string() : edit.loss;
    if (is(kPage)) return fmt::format("use the loss `{}`", text);
    std::string value = edit.loss;
    if (is(kCommand)) value = loss.is_string() ? text : fmt::format("'{}'", text);
    if (is(kPython)) value = as_python(loss);
    if (is(kCpp) && !loss.is_string()) value = fmt::format("R\"({})\"", text);
    return "use " + use(OptionId::kLoss, value);
  }

  std::string operator()(const action::ReshapeData& change) const {
    if (change.method == action::ReshapeData::Method::kResize ||
        (is(kCpp) && change.method != action::ReshapeData::Method::kTranspose))
      return to_string(change.shape);
    if (is(kCpp)) return fmt::format("the axes in the order {}", fmt::join(change.axes, ", "));
    return is(kJavaScript) ? in_javascript(change) : in_numpy(change);
  }

  std::string operator()(const action::GiveInput& given) const {
    const std::string& name = given.input;
    if (is(kCommand)) return use(OptionId::kInputs, name.empty() ? "FILE" : name + "=FILE");
    if (name.empty()) return use(OptionId::kInputs);
    if (is(kPage)) return fmt::format("a file that is named after `{}`", name);
    if (is(kCpp)) return fmt::format("a `Data` that is named `{}`", name);
    return fmt::format("`{{{}: ...}}` as part of `x`", Json(name).dump());
  }

  std::string operator()(const action::GiveShape& given) const {
    return given.input.empty() ? use(OptionId::kShapes) : use_shapes({&given, 1});
  }

  std::string operator()(const action::ChoosePart& part) const {
    if (is(kCommand) || is(kPage)) {
      std::vector<std::string> flags = shape_flags(part.inputs);
      for (const std::string& name : part.outputs) flags.push_back("--output " + name);
      return fmt::format("{}`{}`", is(kPage) ? "the `trueshape` command's " : "",
                         fmt::join(flags, " "));
    }
    std::vector<std::string> uses;
    if (!part.inputs.empty()) uses.push_back(use_shapes(part.inputs));
    std::vector<std::string> names;
    names.reserve(part.outputs.size());
    for (const std::string& name : part.outputs) names.push_back(Json(name).dump());
    if (!names.empty())
      uses.push_back(use(OptionId::kOutputs, as_list(fmt::to_string(fmt::join(names, ", ")))));
    return fmt::to_string(fmt::join(uses, " and "));
  }

  std::string operator()(const action::SetOption& set) const { return use(set.option); }

  std::string operator()(const action::Convert& run) const {
    const std::string_view format = name_of(run.format);
    switch (interface_) {
      case kCommand:
        return fmt::format("`trueshape convert --to {}`", format);
      case kCpp:
        return fmt::format("`convert` to `Format::{}`", as_enumerator(format));
      case kPython:
        return fmt::format("`trueshape.convert(model, path, \"{}\")`", format);
      case kJavaScript:
        return fmt::format("`model.save(path, {{format: \"{}\"}})`", format);
      case kPage:
        return fmt::format("“Convert” to `{}`", format);
    }
    return {};
  }

  std::string operator()(const action::RunFix& run) const {
    const std::string target(run.target ? name_of(*run.target) : "");
    const bool has_shapes = !run.shapes.empty();
    if (is(kCommand)) {
      if (run.target)
        return fmt::format("`trueshape fix` with this --target{}",
                           has_shapes ? " and --shape" : "");
      return fmt::format("`trueshape fix{}{}`", has_shapes ? " " : "",
                         fmt::join(shape_flags(run.shapes), " "));
    }
    std::string text = is(kPage)     ? "“Fix”"
                       : is(kCpp)    ? "`fix`"
                       : is(kPython) ? "`trueshape.fix(model)`"
                                     : "`model.fix()`";
    if (run.target && is(kCpp)) text += " for `Target::" + as_enumerator(target) + '`';
    if (run.target && (is(kPython) || is(kJavaScript)))
      text = use(OptionId::kTarget, Json(target).dump());
    if (!has_shapes) return text;
    return fmt::format("{} {} {}", text, is(kPython) || is(kJavaScript) ? "after" : "with",
                       use_shapes(run.shapes));
  }

  std::string operator()(action::RunInspect /*run*/) const {
    return is(kCommand) ? "`trueshape inspect`"
           : is(kCpp)   ? "`Model::inspect`"
           : is(kPage)  ? "the drawing"
                        : "`model.summary()`";
  }

  std::string operator()(action::RunTrain /*run*/) const {
    return is(kCommand) ? "`trueshape train`"
           : is(kCpp)   ? "`train_model`"
           : is(kPage)  ? "the command `trueshape train`"
                        : "Trueshape's `model.fit(x, y)`";
  }

 private:
  using enum Interface;

  bool is(Interface interface) const { return interface_ == interface; }

  std::string use(OptionId option, std::string_view value = {}) const {
    return option_use(option, interface_, value);
  }

  std::string as_list(std::string_view items) const {
    return is(kCpp) ? fmt::format("{{{}}}", items) : fmt::format("[{}]", items);
  }

  static std::vector<std::string> shape_flags(std::span<const action::GiveShape> shapes) {
    std::vector<std::string> flags;
    for (const auto& [input, shape] : shapes)
      flags.push_back(
          fmt::format("--shape {}={}", input, shape ? list_sizes(*shape, ",", false) : "DIMS"));
    return flags;
  }

  std::string use_shapes(std::span<const action::GiveShape> shapes) const {
    if (is(kCommand)) return fmt::to_string(fmt::join(shape_flags(shapes), " "));
    std::vector<std::string> entries;
    for (const auto& [input, shape] : shapes) {
      const std::string name = Json(input).dump();
      const std::string sizes = as_list(shape ? list_sizes(*shape, ", ", true) : "...");
      entries.push_back(is(kPage) ? fmt::format("{} for `{}`",
                                                shape ? "the shape " + to_string(shape) : "a shape",
                                                input)
                        : is(kCpp) ? fmt::format("{{{}, {}}}", name, sizes)
                                   : fmt::format("{}: {}", name, sizes));
    }
    if (is(kPage)) return fmt::to_string(fmt::join(entries, " and "));
    return use(OptionId::kShapes, fmt::format("{{{}}}", fmt::join(entries, ", ")));
  }

  Interface interface_;
};

std::string write_help(const std::vector<Suggestion>& suggestions, Interface interface) {
  std::string help;
  for (const Suggestion& suggestion : suggestions) {
    // A suggestion that begins with its action continues the previous one: "use this or that".
    const bool is_bare = suggestion.words.empty() || suggestion.words.front().empty();
    if (!help.empty()) help += is_bare ? " or " : ", or ";
    for (size_t i = 0; i < std::max(suggestion.words.size(), suggestion.actions.size()); ++i) {
      if (i < suggestion.words.size()) help += suggestion.words[i];
      if (i < suggestion.actions.size())
        help += std::visit(ActionWriter(interface), suggestion.actions[i]);
    }
  }
  return help;
}

std::optional<OptionId> option_at(const Place& place) {
  for (int id = 0;
       place.kind == Place::Kind::kOption && id <= static_cast<int>(OptionId::kCustomObjects);
       ++id) {
    if (name_of(static_cast<OptionId>(id)) == place.name) return static_cast<OptionId>(id);
  }
  return std::nullopt;
}

// Adds places for `at` and `cause`, since many findings set only those names.
void complete_places(Finding& finding, Interface interface) {
  const auto place_with = [&](Place::Role role) -> const Place* {
    const auto place = std::ranges::find(finding.places, role, &Place::role);
    return place == finding.places.end() ? nullptr : &*place;
  };
  const Place* at = place_with(Place::Role::kAt);
  if (!finding.at.empty() && (!at || at->name != finding.at))
    set_at(finding, Place::Kind::kOther, finding.at);

  const Place* cause = place_with(Place::Role::kCause);
  if (const std::optional<OptionId> option = cause ? option_at(*cause) : std::nullopt) {
    finding.cause = option_name(*option, interface);
  } else if (!finding.cause.empty() && (!cause || cause->name != finding.cause)) {
    set_cause(finding, finding.code == Code::kBadFile ? Place::Kind::kFile : Place::Kind::kOther,
              finding.cause);
  }
}

}  // namespace

Finding worded(Finding finding, Interface interface) {
  if (!finding.suggestions.empty()) finding.help = write_help(finding.suggestions, interface);
  complete_places(finding, interface);
  return finding;
}

void word_all(std::vector<Finding>& findings, Interface interface) {
  for (Finding& finding : findings) finding = worded(std::move(finding), interface);
}

std::string describe_layer_edit(const Action& edit) {
  // The page's wording suits every interface, since it mentions no option for these edits.
  return std::visit(ActionWriter(Interface::kPage), edit);
}

}  // namespace trueshape::report
