#include "check/requirements.h"

#include <numeric>

#include "core/base/fail.h"
#include "core/ir/builtin_ops.h"

namespace trueshape::checking {
namespace {

// How far from the wanted size a search goes.
constexpr int64_t kSearchReach = 8192;
// The largest lower bound that is searched for. It allows for several minutes of audio samples.
constexpr int64_t kLongestSought = int64_t{1} << 23;

// The input that each free size belongs to.
std::map<SymbolId, const Input*> owners_of_symbols(const Program& program) {
  std::map<SymbolId, const Input*> owners;
  for (const Input& input : program.inputs()) {
    if (input.value.is_opaque()) continue;
    for (const Dim& size : input.value.shape()) {
      if (const std::optional<SymbolId> symbol = size.as_symbol()) owners.emplace(*symbol, &input);
    }
  }
  return owners;
}

// Cancels symbols that divide both sides. A reshape's demand has the batch size on both sides, for
// example, but does not depend on it.
Condition without_common_factors(Condition condition, const Symbols& symbols) {
  using enum Condition::Relation;
  if (condition.relation != kEqual && condition.relation != kMultiple) return condition;
  for (const SymbolId id : condition.symbols()) {
    const Dim& factor = symbols.dim(id);
    const Dim left = floor_div(condition.left, factor);
    const Dim right = floor_div(condition.right, factor);
    if (factor.bounds().low > 0 && left * factor == condition.left &&
        right * factor == condition.right) {
      condition = {left, condition.relation, right};
    }
  }
  return condition;
}

}  // namespace

Requirements::Requirements(const Program& program) : program_(program) {
  const std::map<SymbolId, const Input*> owners = owners_of_symbols(program);
  for (const Node* node : program.graph().main().nodes) {
    const auto* demand = node->as<Require>();
    if (!demand) continue;
    const Condition condition =
        without_common_factors(demand->condition, program.graph().symbols());
    std::vector<SymbolId> symbols = condition.symbols();
    if (symbols.empty()) continue;
    // A demand that also depends on the data is tested when the plan runs.
    if (!std::ranges::all_of(symbols, [&](SymbolId id) { return owners.contains(id); })) continue;
    std::ranges::sort(symbols);
    auto group = std::ranges::find(groups_, symbols, &Group::symbols);
    if (group == groups_.end()) group = groups_.insert(group, {std::move(symbols)});
    if (std::ranges::count(group->conditions, condition) == 0) {
      group->conditions.push_back(condition);
    }
  }
  std::ranges::sort(groups_, {}, [](const Group& group) {
    return std::pair(group.symbols.size(), group.symbols);
  });
}

bool Requirements::Group::holds(const Extents& sizes) const {
  try {
    return std::ranges::all_of(conditions, [&](const Condition& c) { return c.holds(sizes); });
  } catch (const Error&) {
    return false;  // a size overflows
  }
}

bool Requirements::Group::admits(int64_t size, Extents& sizes) const {
  for (const SymbolId symbol : symbols) sizes[symbol] = size;
  return holds(sizes);
}

int64_t Requirements::Group::least_long_enough(int64_t size, Extents sizes) const {
  Group minima{symbols};
  std::ranges::copy_if(
      conditions, std::back_inserter(minima.conditions),
      [](const Condition& each) { return each.relation == Condition::Relation::kAtLeast; });
  int64_t enough = std::max<int64_t>(size, 1);
  while (enough < kLongestSought && !minima.admits(enough, sizes)) enough *= 2;
  if (enough >= kLongestSought) return size;
  while (size < enough) {
    const int64_t middle = std::midpoint(size, enough);
    if (minima.admits(middle, sizes)) {
      enough = middle;
    } else {
      size = middle + 1;
    }
  }
  return size;
}

std::optional<SizePattern> Requirements::solve(const Group& group) const {
  // A group of several symbols is solved by setting them all equal, as for a square image. That is
  // informative only if they belong to one input and an equality fixes their product.
  const bool is_square = group.symbols.size() > 1;
  const std::map<SymbolId, const Input*> owners = owners_of_symbols(program_);
  const auto is_foreign = [&](SymbolId id) { return owners.at(id) != owners.at(group.symbols[0]); };
  const auto equalities =
      std::ranges::count(group.conditions, Condition::Relation::kEqual, &Condition::relation);
  if (is_square && (equalities == 0 || std::ranges::any_of(group.symbols, is_foreign)))
    return std::nullopt;
  Extents sizes(program_.graph().symbols().count(), 1);
  const std::optional<SizePattern> pattern = find_pattern(
      [&](int64_t size) { return group.admits(size, sizes) && holds_for(group, sizes); });
  return pattern && is_square && !pattern->highest ? std::nullopt : pattern;
}

bool Requirements::follows_from_square_sizes(const Group& group) const {
  return std::ranges::any_of(groups_, [&](const Group& wider) {
    return &wider != &group && std::ranges::includes(wider.symbols, group.symbols) && solve(wider);
  });
}

std::vector<std::string> Requirements::statements() const {
  std::vector<std::string> all;
  for (const Group& group : groups_) {
    if (follows_from_square_sizes(group)) continue;
    if (const std::optional<SizePattern> pattern = solve(group)) {
      std::vector<std::string> names;
      names.reserve(group.symbols.size());
      for (const SymbolId id : group.symbols) names.push_back(program_.graph().symbols().name(id));
      std::ranges::move(pattern->statements(fmt::to_string(fmt::join(names, ", "))),
                        std::back_inserter(all));
      continue;
    }
    for (const Condition& condition : group.conditions) {
      Condition mirrored = condition;
      std::swap(mirrored.left, mirrored.right);
      const bool is_symmetric = condition.relation == Condition::Relation::kEqual ||
                                condition.relation == Condition::Relation::kBroadcast;
      if (is_symmetric && std::ranges::count(all, to_string(mirrored)) > 0) continue;
      all.push_back(to_string(condition));
    }
  }
  return all;
}

// Whether `sizes` meets all the demands that mention only symbols of `group`.
bool Requirements::holds_for(const Group& group, const Extents& sizes) const {
  return std::ranges::all_of(groups_, [&](const Group& other) {
    return !std::ranges::includes(group.symbols, other.symbols) || other.holds(sizes);
  });
}

std::optional<Extents> Requirements::nearest(Extents wanted, Direction direction) const {
  const int64_t step = direction == Direction::kUp ? 1 : -1;
  for (const Group& group : groups_) {
    if (group.holds(wanted)) continue;
    // The symbols move together, starting from their minimum when going up and their maximum when
    // going down.
    int64_t size = wanted[group.symbols.front()];
    for (const SymbolId id : group.symbols) size = step * std::min(step * size, step * wanted[id]);
    if (direction == Direction::kUp) size = group.least_long_enough(size, wanted);
    const int64_t end =
        std::max<int64_t>(0, std::min(size, INT64_MAX - kSearchReach) + (step * kSearchReach));
    while (size != end && !(group.admits(size, wanted) && holds_for(group, wanted))) size += step;
    if (size == end) return std::nullopt;
  }
  const auto is_met = [&](const Group& group) { return group.holds(wanted); };
  return std::ranges::all_of(groups_, is_met) ? std::optional(wanted) : std::nullopt;
}

std::optional<Extents> Requirements::nearest(const Extents& wanted) const {
  const std::optional<Extents> below = nearest(wanted, Direction::kDown);
  const std::optional<Extents> above = nearest(wanted, Direction::kUp);
  if (!below || !above) return below ? below : above;
  int64_t leaning = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    leaning += std::abs((*above)[i] - wanted[i]) - std::abs((*below)[i] - wanted[i]);
  }
  return leaning < 0 ? above : below;
}

}  // namespace trueshape::checking
