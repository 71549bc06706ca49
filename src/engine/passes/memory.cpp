#include "engine/passes/memory.h"

#include <algorithm>
#include <map>

#include "core/base/integers.h"

namespace trueshape {
namespace {

constexpr int64_t kCacheLine = 64;

// Hands out offsets, each from the smallest gap that fits.
class Arena {
 public:
  int64_t size() const { return size_; }

  int64_t allocate(int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) return grow(bytes);
    const auto [offset, room] = *best;
    gaps_.erase(best);
    if (room > bytes) gaps_[offset + bytes] = room - bytes;
    return offset;
  }

  void free(int64_t offset, int64_t bytes) {
    if (const auto after = gaps_.find(offset + bytes); after != gaps_.end()) {
      bytes += after->second;
      gaps_.erase(after);
    }
    if (const auto before = gap_ending_at(offset); before != gaps_.end()) {
      before->second += bytes;
    } else {
      gaps_[offset] = bytes;
    }
  }

 private:
  using Gaps = std::map<int64_t, int64_t>;  // offset to length

  Gaps::iterator gap_ending_at(int64_t offset) {
    auto gap = gaps_.lower_bound(offset);
    if (gap == gaps_.begin()) return gaps_.end();
    --gap;
    return gap->first + gap->second == offset ? gap : gaps_.end();
  }

  int64_t grow(int64_t bytes) {
    int64_t offset = size_;
    if (const auto last = gap_ending_at(size_); last != gaps_.end()) {
      offset = last->first;
      gaps_.erase(last);
    }
    size_ = checked_add(offset, bytes);
    return offset;
  }

  Gaps gaps_;
  int64_t size_ = 0;
};

// The steps between which a slot holds something that is needed.
struct Lifetime {
  int first = -1;
  int last = -1;
};

std::vector<Lifetime> find_lifetimes(const Plan& plan) {
  std::vector<Lifetime> lifetimes(plan.slots.size());
  const auto use = [&](int slot, int position) {
    lifetimes[slot].last = position;
    // A view shares ownership of a transient slot's memory. Arena memory has no owner, so using a
    // view must extend the lifetime of its root.
    const int root = plan.slots[slot].root;
    if (plan.slots[root].kind == Slot::Kind::kArena) lifetimes[root].last = position;
  };
  const auto end = static_cast<int>(plan.steps.size());
  for (int position = 0; position < end; ++position) {
    for (const Operand& input : plan.steps[position].inputs) use(input.slot, position);
    for (const int output : plan.steps[position].outputs) {
      if (lifetimes[output].first < 0) lifetimes[output] = {position, position};
    }
  }
  for (const Operand& result : plan.boundary.inputs) use(result.slot, end);

  // What enters a loop from outside is needed again in the next iteration.
  for (const LoopSpan& loop : plan.loops) {
    const auto keep = [&](int slot) {
      Lifetime& lifetime = lifetimes[slot];
      if (lifetime.first < loop.first && std::ranges::count(loop.variables, slot) == 0) {
        lifetime.last = std::max(lifetime.last, loop.last + 1);
      }
    };
    for (int position = loop.first; position <= loop.last; ++position) {
      for (const Operand& input : plan.steps[position].inputs) {
        const int root = plan.slots[input.slot].root;
        keep(input.slot);
        if (plan.slots[root].kind == Slot::Kind::kArena) keep(root);
      }
    }
  }
  return lifetimes;
}

int64_t bytes_of(const Slot& slot) {
  const int64_t bytes = checked_multiply(product(slot.shape).value(), size_of(slot.dtype));
  return checked_multiply(std::max<int64_t>(ceil_div(bytes, kCacheLine), 1), kCacheLine);
}

void mark_release(Step& step, int slot) {
  // A loop's variable may be both read and set by the move that ends an iteration.
  const bool is_set_again =
      step.kind == Step::Kind::kMove && std::ranges::count(step.outputs, slot) > 0;
  if (is_set_again) return;
  step.releases.push_back(slot);
  if (std::ranges::count(step.inputs, slot, &Operand::slot) == 1) {
    std::ranges::find(step.inputs, slot, &Operand::slot)->is_last_use = true;
  }
}

// Returns the input slot whose place in the arena the step's output can take, if there is one.
// Writing in place halves an op's memory traffic.
std::optional<int> slot_to_overwrite(const Plan& plan, const Step& step,
                                     std::span<const int> ending) {
  if (!step.op || step.outputs.size() != 1) return std::nullopt;
  const Slot& output = plan.slots[step.outputs[0]];
  const auto root_of = [&](const Operand& input) { return plan.slots[input.slot].root; };
  for (int i = 0; output.kind == Slot::Kind::kArena && i < std::ssize(step.inputs); ++i) {
    const int root = root_of(step.inputs[i]);
    if (step.op->may_overwrite(i) && plan.slots[root].kind == Slot::Kind::kArena &&
        bytes_of(plan.slots[root]) == bytes_of(output) && std::ranges::count(ending, root) == 1 &&
        std::ranges::count(step.inputs, root, root_of) == 1) {
      return root;
    }
  }
  return std::nullopt;
}

}  // namespace

void plan_memory(Plan& plan) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(plan);
  std::vector<std::vector<int>> ending_at(plan.steps.size());
  for (int slot = 0; slot < std::ssize(plan.slots); ++slot) {
    const int last = lifetimes[slot].last;
    if (last >= 0 && last < std::ssize(plan.steps)) ending_at[last].push_back(slot);
  }

  Arena arena;
  for (int position = 0; position < std::ssize(plan.steps); ++position) {
    Step& step = plan.steps[position];
    const std::optional<int> overwritten = slot_to_overwrite(plan, step, ending_at[position]);
    if (overwritten) std::erase(ending_at[position], *overwritten);
    for (const int output : step.outputs) {
      Slot& slot = plan.slots[output];
      if (slot.kind != Slot::Kind::kArena) continue;
      slot.offset = overwritten ? plan.slots[*overwritten].offset : arena.allocate(bytes_of(slot));
    }
    for (const int index : ending_at[position]) {
      const Slot& slot = plan.slots[index];
      if (slot.is_transient()) mark_release(step, index);
      if (slot.kind == Slot::Kind::kArena && slot.root == index)
        arena.free(slot.offset, bytes_of(slot));
    }
  }
  for (Slot& slot : plan.slots) slot.offset = plan.slots[slot.root].offset;
  plan.arena_bytes = arena.size();
}

}  // namespace trueshape
