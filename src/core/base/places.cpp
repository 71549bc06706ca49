#include "core/base/places.h"

#include <algorithm>

#include <fmt/format.h>

namespace trueshape {
namespace {

constexpr const char* kProblem = "problem";

// Returns the place's name.
std::string put_place(std::vector<Place>& places, Place place) {
  const auto old = std::ranges::find(places, place.role, &Place::role);
  return (old == places.end() ? places.emplace_back(std::move(place)) : *old = std::move(place))
      .name;
}

}  // namespace

void set_at(Finding& finding, Place::Kind kind, std::string_view name, std::string_view op,
            std::optional<int> axis) {
  finding.at =
      put_place(finding.places, {Place::Role::kAt, kind, std::string(name), std::string(op), axis});
}

void set_cause(Finding& finding, Place::Kind kind, std::string_view name, std::string_view op,
               std::optional<int> axis) {
  finding.cause = put_place(finding.places,
                            {Place::Role::kCause, kind, std::string(name), std::string(op), axis});
}

Finding at_layer(std::string_view name, std::string_view op, Finding finding) {
  // A finding that was raised to blame this very layer names it in its own words.
  const bool is_named = finding.cause == name && finding.places.empty();
  set_at(finding, Place::Kind::kLayer, name, op);
  if (finding.cause.empty() || is_named) set_cause(finding, Place::Kind::kLayer, name, op);
  if (is_named) return finding;
  finding.arguments.push_back({kProblem, finding.message});
  finding.message = fmt::format("`{}` ({}): {}", name, op, finding.message);
  return finding;
}

std::string_view problem_of(const Finding& finding) {
  const auto problem = std::ranges::find(finding.arguments, kProblem, &NamedValue::name);
  if (problem == finding.arguments.end()) return finding.message;
  return std::get<std::string>(problem->value);
}

Finding about_option(OptionId option, Finding finding) {
  set_cause(finding, Place::Kind::kOption, name_of(option));
  return finding;
}

}  // namespace trueshape
