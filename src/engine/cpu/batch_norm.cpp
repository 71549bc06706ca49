#include "engine/cpu/batch_norm.h"

#include "core/base/integers.h"
#include "engine/cpu/partial_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/batch_norm.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// Rows are taken a few at a time, so that the constants of a vector of channels are loaded once for
// all of those rows.
constexpr int64_t kRowsAtOnce = 8;

// One vector of channels.
struct Channel {
  Vector mean;
  Vector inverse_deviation;
  Vector factor;
  Vector offset;

  HWY_INLINE Vector before_clamp(Vector deviation) const {
    return multiply_add(deviation, factor, offset);
  }
};

// The constants of each Channel, four vectors apiece, which every task computes in its own scratch.
class ChannelTable {
 public:
  HWY_INLINE ChannelTable(const BatchNorm& norm, float* scratch) : data_(scratch) {
    for_each_vector(norm.channels, [&](int64_t i, auto lanes) HWY_ATTR {
      const Vector inverse =
          splat(1) / hn::Sqrt(lanes.load(norm.moments + norm.channels + i) + splat(norm.epsilon));
      float* to = scratch + 4 * i;
      AllLanes::store(lanes.load(norm.moments + i), to);
      AllLanes::store(inverse, to + kLanes);
      AllLanes::store(norm.scale ? inverse * lanes.load(norm.scale + i) : inverse, to + 2 * kLanes);
      AllLanes::store(norm.offset ? lanes.load(norm.offset + i) : zeros(), to + 3 * kLanes);
    });
  }

  HWY_INLINE Channel at(int64_t i) const {
    const float* from = data_ + 4 * i;
    return {AllLanes::load(from), AllLanes::load(from + kLanes), AllLanes::load(from + 2 * kLanes),
            AllLanes::load(from + 3 * kLanes)};
  }

 private:
  const float* data_;
};

// Calls `body(channel, first, end, lanes)` with the offsets of a few rows of each vector in turn.
// That order defeats the hardware prefetcher, so the next rows of `sources` are prefetched here.
template <size_t kCount, class Body>
HWY_INLINE void for_each_column(Range rows, int64_t channels, const float* const (&sources)[kCount],
                                const Body& body) {
  constexpr int64_t kLead = 256;
  for (int64_t row = rows.begin; row < rows.end; row += kRowsAtOnce) {
    const int64_t end = std::min(row + kRowsAtOnce, rows.end) * channels;
    for_each_vector_compact(channels, [&](int64_t i, auto lanes) HWY_ATTR {
      for (const float* source : sources) {
        const uintptr_t ahead =
            reinterpret_cast<uintptr_t>(source + end) + (kLead + i * kRowsAtOnce) * sizeof(float);
        unrolled<ceil_div(kRowsAtOnce * kLanes, kLineFloats)>(
            [&](auto line) HWY_ATTR { prefetch(ahead + line * kLineFloats * sizeof(float)); });
      }
      body(i, row * channels + i, end, lanes);
    });
  }
}

// Adds two terms for each element to the two rows of `sums`.
template <class Lanes, class Terms>
HWY_INLINE void add_terms(int64_t first, int64_t end, int64_t channels, float* sums,
                          const Lanes& lanes, const Terms& terms) {
  Vector plain = zeros();
  Vector weighted = zeros();
  for (int64_t at = first; at < end; at += channels) terms(at, plain, weighted);
  lanes.store(lanes.load(sums) + plain, sums);
  lanes.store(lanes.load(sums + channels) + weighted, sums + channels);
}

// Estimates the mean from a few rows spread over the batch. Summing squared differences from this
// pivot avoids cancellation when the variance is computed.
template <class Lanes>
HWY_INLINE Vector pivot_of(const BatchNorm& norm, int64_t channel, const Lanes& lanes) {
  constexpr int64_t kSamples = 8;
  Vector total = zeros();
  for (int64_t i = 0; i < kSamples; ++i) {
    total +=
        lanes.load(norm.x + (2 * i + 1) * norm.rows / (2 * kSamples + 1) * norm.channels + channel);
  }
  return total * splat(1.0F / kSamples);
}

HWY_FLATTEN void sum_differences(BatchNorm norm, Range rows, float* scratch, float* sums) {
  for_each_vector(norm.channels, [&](int64_t i, auto lanes) HWY_ATTR {
    AllLanes::store(pivot_of(norm, i, lanes), scratch + i);
  });
  for_each_column(rows, norm.channels, {norm.x},
                  [&](int64_t i, int64_t first, int64_t end, auto lanes) HWY_ATTR {
                    const Vector pivot = AllLanes::load(scratch + i);
                    add_terms(first, end, norm.channels, sums + i, lanes,
                              [&](int64_t at, Vector& plain, Vector& squares) HWY_ATTR {
                                const Vector difference = lanes.load(norm.x + at) - pivot;
                                plain += difference;
                                squares = multiply_add(difference, difference, squares);
                              });
                  });
}

void sums_to_moments(const BatchNorm& norm, float* sums) {
  const Vector count = splat(static_cast<float>(norm.rows));
  for_each_vector(norm.channels, [&](int64_t i, auto lanes) HWY_ATTR {
    const Vector shift = lanes.load(sums + i) / count;
    const Vector variance = lanes.load(sums + norm.channels + i) / count - shift * shift;
    lanes.store(pivot_of(norm, i, lanes) + shift, sums + i);
    lanes.store(at_least(variance, zeros()), sums + norm.channels + i);
  });
}

HWY_FLATTEN void normalize_rows(BatchNorm norm, Range rows, float* scratch, float* output) {
  const ChannelTable table(norm, scratch);
  const Vector low = splat(norm.low);
  const Vector high = splat(norm.high);
  for_each_column(
      rows, norm.channels, {norm.x, output},
      [&](int64_t i, int64_t first, int64_t end, auto lanes) HWY_ATTR {
        const Channel channel = table.at(i);
        for (int64_t at = first; at < end; at += norm.channels) {
          lanes.store(
              clamp(channel.before_clamp(lanes.load(norm.x + at) - channel.mean), low, high),
              output + at);
        }
      });
}

// Zeroes the gradient where the result is at or beyond the clamp's bounds.
class Gate {
 public:
  HWY_INLINE explicit Gate(const BatchNorm& norm)
      : low_(splat(norm.low)), high_(splat(norm.high)) {}

  HWY_INLINE Vector operator()(Vector y, Vector dy) const {
    return hn::IfThenZeroElse(hn::Or(y <= low_, y >= high_), dy);
  }

 private:
  Vector low_;
  Vector high_;
};

HWY_FLATTEN void sum_gradients(BatchNorm norm, Range rows, const float* dy, float* scratch,
                               float* sums) {
  const ChannelTable table(norm, scratch);
  const Gate gate(norm);
  for_each_column(rows, norm.channels, {norm.x, dy},
                  [&](int64_t i, int64_t first, int64_t end, auto lanes) HWY_ATTR {
                    const Channel channel = table.at(i);
                    add_terms(first, end, norm.channels, sums + i, lanes,
                              [&](int64_t at, Vector& plain, Vector& weighted) HWY_ATTR {
                                const Vector deviation = lanes.load(norm.x + at) - channel.mean;
                                const Vector gradient =
                                    gate(channel.before_clamp(deviation), lanes.load(dy + at));
                                plain += gradient;
                                weighted = multiply_add(
                                    gradient, deviation * channel.inverse_deviation, weighted);
                              });
                  });
}

// factor * (g - mean(g) - normalised * mean(g * normalised))
HWY_FLATTEN void differentiate_rows(BatchNorm norm, Range rows, const float* dy, const float* sums,
                                    float* scratch, float* dx) {
  const ChannelTable table(norm, scratch);
  const Gate gate(norm);
  const Vector share = splat(1 / static_cast<float>(norm.rows));
  for_each_column(
      rows, norm.channels, {norm.x, dy},
      [&](int64_t i, int64_t first, int64_t end, auto lanes) HWY_ATTR {
        const Channel channel = table.at(i);
        const Vector shift = lanes.load(sums + i) * share;
        const Vector tilt =
            lanes.load(sums + norm.channels + i) * share * channel.inverse_deviation;
        for (int64_t at = first; at < end; at += norm.channels) {
          const Vector deviation = lanes.load(norm.x + at) - channel.mean;
          const Vector gradient = gate(channel.before_clamp(deviation), lanes.load(dy + at));
          lanes.store(hn::NegMulAdd(deviation, tilt, gradient - shift) * channel.factor, dx + at);
        }
      });
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {
namespace {

Cycles cost_of(const BatchNorm& norm) { return static_cast<double>(norm.rows) * norm.channels / 2; }
int64_t table_floats(const BatchNorm& norm) { return 4 * round_up(norm.channels, kLineFloats); }

void for_each_band(Workspace& workspace, const BatchNorm& norm,
                   FunctionRef<void(Range rows, float* scratch)> body) {
  const int64_t tasks = std::min(norm.rows, workspace.tasks_for(cost_of(norm)));
  workspace.run(tasks, cost_of(norm), table_floats(norm), [&](int64_t task, Scratch& scratch) {
    body(Range::part(norm.rows, task, tasks), scratch.data);
  });
}

// `body` adds its rows to two sums for each channel.
void sum_bands(Workspace& workspace, const BatchNorm& norm, float* result,
               FunctionRef<void(Range rows, float* scratch, float* sums)> body) {
  constexpr int64_t kLeastRows = 48;
  const PartialSums sums(workspace, norm.rows, kLeastRows, 2 * norm.channels, result);
  workspace.run(sums.chunks(), cost_of(norm), table_floats(norm),
                [&](int64_t chunk, Scratch& scratch) {
                  std::fill_n(sums.of(chunk), 2 * norm.channels, 0.0F);
                  body(sums.range(chunk), scratch.data, sums.of(chunk));
                });
  sums.add_up();
}

}  // namespace

void batch_moments(Workspace& workspace, const BatchNorm& norm, float* moments) {
  if (norm.rows == 0) {
    std::fill_n(moments, 2 * norm.channels, std::numeric_limits<float>::quiet_NaN());
    return;
  }
  sum_bands(workspace, norm, moments, [&](Range rows, float* scratch, float* sums) {
    TRUESHAPE_DISPATCH(sum_differences)(norm, rows, scratch, sums);
  });
  TRUESHAPE_DISPATCH(sums_to_moments)(norm, moments);
}

void batch_norm(Workspace& workspace, const BatchNorm& norm, float* output) {
  for_each_band(workspace, norm, [&](Range rows, float* scratch) {
    TRUESHAPE_DISPATCH(normalize_rows)(norm, rows, scratch, output);
  });
}

void batch_norm_weight_gradients(Workspace& workspace, const BatchNorm& norm, const float* dy,
                                 float* gradients) {
  sum_bands(workspace, norm, gradients, [&](Range rows, float* scratch, float* sums) {
    TRUESHAPE_DISPATCH(sum_gradients)(norm, rows, dy, scratch, sums);
  });
}

void batch_norm_input_gradient(Workspace& workspace, const BatchNorm& norm, const float* dy,
                               const float* weight_gradients, float* dx) {
  for_each_band(workspace, norm, [&](Range rows, float* scratch) {
    TRUESHAPE_DISPATCH(differentiate_rows)(norm, rows, dy, weight_gradients, scratch, dx);
  });
}

}  // namespace trueshape::cpu
#endif
