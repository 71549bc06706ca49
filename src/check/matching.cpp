#include "check/matching.h"

#include "core/base/fail.h"
#include "core/base/places.h"
#include "core/base/suggest.h"

namespace trueshape::checking {
namespace {

using Choices = std::vector<std::optional<size_t>>;

std::string list_names(std::span<const Input> inputs) {
  std::vector<std::string> names;
  for (const Input& input : inputs) names.push_back(fmt::format("`{}`", input.name));
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

// Matches as many inputs as possible in `chosen`, and returns how many unnamed items are left over.
size_t choose(const InputFinder& finder, std::span<const UserData> given, Choices& chosen) {
  const std::span<const Input> inputs = finder.inputs();
  chosen.assign(inputs.size(), std::nullopt);
  std::vector<size_t> unnamed;
  for (size_t i = 0; i < given.size(); ++i) {
    const auto& [name, item] = given[i];
    const std::optional<size_t> input = finder.find(name.empty() ? item.name : name);
    if (input && chosen[*input]) {
      fail_with_cause(item.source, Code::kInputCount, "both {} and {} are given for `{}`",
                      given[*chosen[*input]].item.source, item.source, inputs[*input].name);
    }
    if (input) chosen[*input] = i;
    if (!input && name.empty()) unnamed.push_back(i);
  }
  // If names and keys have matched all the inputs, a file's other arrays are ignored.
  const auto is_chosen = [](const std::optional<size_t>& choice) { return choice.has_value(); };
  if (std::ranges::all_of(chosen, is_chosen)) {
    std::erase_if(unnamed, [&](size_t i) { return !given[i].item.name.empty(); });
  }
  auto next = unnamed.begin();
  for (std::optional<size_t>& choice : chosen) {
    if (!choice && next != unnamed.end()) choice = *next++;
  }
  return unnamed.end() - next;
}

}  // namespace

InputFinder::InputFinder(std::span<const Input> inputs)
    : inputs_(inputs), by_any_name_(NameIndex::of_ports(inputs)) {
  for (size_t i = 0; i < inputs.size(); ++i) by_own_name_.emplace(inputs[i].name, i);
}

std::optional<size_t> InputFinder::find(std::string_view name) const {
  if (name.empty()) return std::nullopt;
  const auto own = by_own_name_.find(name);
  return own == by_own_name_.end() ? by_any_name_.find(name) : own->second;
}

const InputFinder& InputMatcher::all_inputs() {
  if (!all_) all_.emplace(whole_.emplace(lower_whole_()).inputs());
  return *all_;
}

void InputMatcher::require_known(const std::string& name) {
  if (name.empty() || needed_.find(name) || all_inputs().find(name)) return;
  throw Error({.code = Code::kInputName,
               .message = fmt::format("the model has no input named `{}`; it has {}", name,
                                      list_names(all_inputs().inputs())),
               .cause = name,
               .help = "data without a name is taken in the model's order"});
}

std::vector<size_t> InputMatcher::match(std::span<const UserData> given) {
  for (const UserData& each : given) require_known(each.name);
  const std::span<const Input> inputs = needed_.inputs();
  Choices chosen;
  if (choose(needed_, given, chosen) > 0) {
    Choices of_all;
    if (choose(all_inputs(), given, of_all) > 0) fail_input_count(inputs, given, chosen);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (const auto same = all_inputs().find(inputs[i].name)) chosen[i] = of_all[*same];
    }
  }
  std::vector<size_t> positions;
  for (const std::optional<size_t>& choice : chosen) {
    if (!choice) fail_input_count(inputs, given, chosen);
    const auto& [name, item] = given[*choice];
    // The samples that `diff` generates have keys too, but no file, and their order is reliable.
    const bool goes_by_key = name.empty() && item.file.size() > 0 && is_chosen_key(item.name);
    if (goes_by_key && given.size() > 1 && !needed_.find(item.name)) {
      fail_with_cause(item.source, Code::kInputName, "the key of {} names none of the inputs {}",
                      item.source, list_names(inputs));
    }
    positions.push_back(*choice);
  }
  return positions;
}

void fail_input_count(std::span<const Input> inputs, std::span<const UserData> given,
                      std::span<const std::optional<size_t>> chosen) {
  Finding finding{.code = Code::kInputCount,
                  .message = fmt::format("the model takes {} ({}), but {} {} given",
                                         count_of(std::ssize(inputs), "input"), list_names(inputs),
                                         given.size(), given.size() == 1 ? "was" : "were"),
                  .arguments = {{"expected", std::ssize(inputs)}, {"found", std::ssize(given)}}};
  const size_t missing = std::ranges::find(chosen, std::optional<size_t>()) - chosen.begin();
  if (missing < inputs.size()) {
    const std::string& name = inputs[missing].name;
    set_at(finding, Place::Kind::kInput, name);
    set_cause(finding, Place::Kind::kInput, name);
    finding.suggestions = {suggest("add {}", action::GiveInput{name})};
  } else {
    std::vector<bool> is_taken(given.size());
    for (const std::optional<size_t>& choice : chosen) {
      if (choice) is_taken[*choice] = true;
    }
    size_t spare = given.size() - 1;
    while (spare > 0 && is_taken[spare]) --spare;
    set_cause(finding, Place::Kind::kData, given[spare].item.source);
    finding.suggestions = {
        suggest("leave out {}", finding.cause),
        suggest("give it with {} if it holds labels", action::SetOption{OptionId::kLabels})};
  }
  throw Error(std::move(finding));
}

}  // namespace trueshape::checking
