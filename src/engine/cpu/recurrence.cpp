#include "engine/cpu/recurrence.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/recurrence.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// A tile of one row has too few sums to keep the multipliers busy, so this splits the depth.
template <int kVectors>
HWY_FLATTEN void multiply_row_by(const float* row, int64_t depth, const Panel& panel, float* out) {
  constexpr int kChains = 8 / kVectors;
  Vector sums[kChains * kVectors];
  unrolled<kChains * kVectors>([&](auto i) HWY_ATTR { sums[i] = zeros(); });
  const float* weights = panel.data;
  const auto add = [&](auto i) HWY_ATTR {
    sums[i] = multiply_add(splat(row[i / kVectors]), AllLanes::load(weights + i * kLanes), sums[i]);
  };
  for (; depth >= kChains; depth -= kChains, row += kChains, weights += kChains * panel.step)
    unrolled<kChains * kVectors>(add);
  for (; depth > 0; --depth, ++row, weights += panel.step) unrolled<kVectors>(add);
  unrolled<(kChains - 1) * kVectors>([&](auto i)
                                         HWY_ATTR { sums[i % kVectors] += sums[kVectors + i]; });
  unrolled<kVectors>([&](auto v) HWY_ATTR {
    FirstLanes(std::min(kLanes, panel.columns - v * kLanes)).store(sums[v], out + v * kLanes);
  });
}

void multiply_row(const float* row, int64_t depth, const Panel& panel, float* out) {
  constexpr std::array kByWidth = {&multiply_row_by<1>, &multiply_row_by<2>, &multiply_row_by<3>,
                                   &multiply_row_by<4>};
  kByWidth[panel.step / kLanes - 1](row, depth, panel, out);
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {
namespace {

// One thread's share of the work: some rows, and the units of some panels.
class Share {
 public:
  Share(const Recurrence& recurrence, std::span<float* const> buffers, Range rows, Range panels)
      : recurrence_(recurrence),
        buffers_(buffers),
        rows_(rows),
        panels_(panels),
        gate_(0, recurrence.units),
        units_{gate_.place(panels.begin).columns.begin, gate_.place(panels.end - 1).columns.end} {}

  void run(const Recurrence::Stage& stage, int64_t done) const {
    for (const Recurrence::Instruction& instruction : stage) {
      if (instruction.is_product()) {
        run_product(instruction, done);
      } else {
        run_formula(instruction, done);
      }
    }
  }

 private:
  float* first_row(const Recurrence::Place& place, int64_t done) const {
    const int64_t step = recurrence_.is_reversed ? recurrence_.steps - 1 - done : done;
    return buffers_[place.buffer] + place.offset + step * place.per_step +
           done % 2 * place.when_odd + rows_.begin * place.row_stride;
  }

  void run_formula(const Recurrence::Instruction& instruction, int64_t done) const {
    Views views;
    for (size_t i = 0; const Recurrence::Place& input : instruction.inputs) {
      views[i++] =
          View{first_row(input, done), input.row_stride, input.column_stride}.at(0, units_.begin);
    }
    cpu::run(instruction.formula, views, rows_.size(), units_.size(),
             first_row(instruction.output, done) + units_.begin, instruction.output.row_stride);
  }

  void run_product(const Recurrence::Instruction& instruction, int64_t done) const {
    const PanelLayout& layout = instruction.layout;
    const View left = {first_row(instruction.inputs[0], done), instruction.inputs[0].row_stride};
    const float* packed = first_row(instruction.inputs[1], done);
    const Region out = {first_row(instruction.output, done), instruction.output.row_stride};
    const bool is_one_row = recurrence_.rows == 1;
    const int64_t count = layout.columns() / recurrence_.units * panels_.size();
    for (int64_t i = 0; i < count; ++i) {
      // A single row is limited by loading the weights. Reversing the order of the panels on odd
      // steps finds the most recently used ones still in cache.
      const int64_t index = is_one_row && done % 2 == 1 ? count - 1 - i : i;
      const PanelLayout::Place place = layout.place(index / panels_.size() * gate_.panels() +
                                                    panels_.begin + index % panels_.size());
      if (is_one_row) {
        TRUESHAPE_DISPATCH(multiply_row)(left.data, layout.depth(), place.in(packed),
                                         out.data + place.columns.begin);
      } else {
        multiply(Rows::of(left, rows_.size(), layout.depth()), place.in(packed), {},
                 out.at(0, place.columns.begin));
      }
    }
  }

  const Recurrence& recurrence_;
  std::span<float* const> buffers_;
  Range rows_;
  Range panels_;
  PanelLayout gate_;
  Range units_;
};

void for_each_stage(const Recurrence& recurrence,
                    FunctionRef<void(const Recurrence::Stage&, int64_t done)> run_stage) {
  run_stage(recurrence.before, 0);
  for (int64_t done = 0; done < recurrence.steps; ++done) {
    for (const Recurrence::Stage& stage : recurrence.step) run_stage(stage, done);
  }
  run_stage(recurrence.after, recurrence.steps);
}

}  // namespace

double Recurrence::products() const {
  double weights = 0;
  for (const Stage& stage : step) {
    for (const Instruction& instruction : stage)
      weights += instruction.layout.depth() * instruction.layout.columns();
  }
  return weights * rows * steps;
}

void run(Workspace& workspace, const Recurrence& recurrence, std::span<float* const> buffers) {
  // With this many rows for each thread, loading weights that do not fit its cache is affordable.
  constexpr int64_t kManyRows = 12;
  const int64_t threads = workspace.threads();
  const int64_t panels = PanelLayout(0, recurrence.units).panels();
  const double weights = recurrence.products() / recurrence.rows / recurrence.steps;
  const Cycles step_cost =
      multiply_cost(weights * (recurrence.rows + 2)) + 8.0 * recurrence.rows * recurrence.units;
  const int64_t shares = std::min({threads, panels, workspace.tasks_for(step_cost)});
  if (shares == 1 || recurrence.rows >= threads * (weights > kCacheFloats ? kManyRows : 1)) {
    const int64_t tasks = std::min(threads, recurrence.rows);
    workspace.run(tasks, step_cost * recurrence.steps, 0, [&](int64_t task, Scratch&) {
      const Share share(recurrence, buffers, Range::part(recurrence.rows, task, tasks),
                        {0, panels});
      for_each_stage(recurrence,
                     [&](const Recurrence::Stage& stage, int64_t done) { share.run(stage, done); });
    });
    return;
  }
  for_each_stage(recurrence, [&](const Recurrence::Stage& stage, int64_t done) {
    workspace.run(shares, step_cost, 0, [&](int64_t task, Scratch&) {
      Share(recurrence, buffers, {0, recurrence.rows}, Range::part(panels, task, shares))
          .run(stage, done);
    });
  });
}

}  // namespace trueshape::cpu
#endif
