// A recurrent layer's whole loop, forwards or backwards, as one kernel.
//
// Every value in a step is a matrix of rows by units, or several side by side for the gates. A
// formula needs nothing from other rows or units, and a product needs nothing from other rows. So a
// thread can take some rows through all the steps alone. If the rows are few, each thread instead
// owns some units, keeps their weights in its cache, and waits for the others before each product.
#pragma once

#include <vector>

#include "engine/cpu/formula.h"
#include "engine/cpu/gemm.h"

namespace trueshape::cpu {

struct Recurrence {
  // Where a matrix lies in each step.
  struct Place {
    int buffer = 0;
    int64_t offset = 0;
    int64_t row_stride = 0;
    int64_t column_stride = 1;
    int64_t per_step = 0;  // for a sequence
    int64_t when_odd = 0;  // for a state, which alternates between two places

    bool operator==(const Place&) const = default;
  };

  // Applies a formula to its inputs. If the formula is empty, it multiplies the first input by the
  // second, which is packed in `layout` with a group for each gate.
  struct Instruction {
    Formula formula;
    PanelLayout layout;
    std::vector<Place> inputs;
    Place output;

    bool is_product() const { return formula.steps.empty(); }
  };
  // No product in a stage reads what that stage writes.
  using Stage = std::vector<Instruction>;

  int64_t steps = 0;
  int64_t rows = 0;
  int64_t units = 0;
  bool is_reversed = false;
  Stage before;
  std::vector<Stage> step;
  Stage after;

  // The total number of multiply-adds.
  double products() const;
};

void run(Workspace& workspace, const Recurrence& recurrence, std::span<float* const> buffers);

}  // namespace trueshape::cpu
