#include "core/ops/math/philox.h"

#include <array>
#include <cmath>
#include <numbers>

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/sizes.h"
#include "core/ops/routine.h"

namespace trueshape::ops {
namespace {

using Distribution = Random::Distribution;

constexpr uint32_t low_half(uint64_t x) { return static_cast<uint32_t>(x); }
constexpr uint32_t high_half(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

// Each value of the counter gives a block of four words.
class Stream {
 public:
  Stream(uint64_t key, uint64_t low, uint64_t high) : key_(key), low_(low), high_(high) {}

  void skip_blocks(uint64_t count) {
    low_ += count;
    if (low_ < count) ++high_;
  }

  uint32_t word() {
    if (used_ == block_.size()) refill();
    return block_[used_++];
  }

  uint64_t long_word() {
    const uint64_t low = word();
    return low | uint64_t{word()} << 32;
  }

  // In [0, 1), with as many random bits as the mantissa of `dtype` stores.
  double fraction(DType dtype) {
    const int bits = dtype == DType::kBFloat16  ? 7
                     : dtype == DType::kFloat16 ? 10
                     : dtype == DType::kFloat32 ? 23
                                                : 52;
    uint64_t mantissa = word();
    if (bits > 32) mantissa = mantissa << 32 | word();
    return std::ldexp(static_cast<double>(mantissa % (uint64_t{1} << bits)), -bits);
  }

  // By Box and Muller's method.
  std::array<double, 2> normal_pair(DType dtype) {
    const DType precision = std::max(dtype, DType::kFloat32);
    const double radius = std::sqrt(-2 * std::log(std::max(fraction(precision), 1e-7)));
    const double angle = 2 * std::numbers::pi * fraction(precision);
    return {radius * std::sin(angle), radius * std::cos(angle)};
  }

 private:
  void refill() {
    block_ = {low_half(low_), high_half(low_), low_half(high_), high_half(high_)};
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t first = uint64_t{0xD2511F53} * block_[0];
      const uint64_t second = uint64_t{0xCD9E8D57} * block_[2];
      block_ = {
          high_half(second) ^ block_[1] ^ (low_half(key_) + round * 0x9E3779B9), low_half(second),
          high_half(first) ^ block_[3] ^ (high_half(key_) + round * 0xBB67AE85), low_half(first)};
    }
    used_ = 0;
    skip_blocks(1);
  }

  uint64_t key_;
  uint64_t low_;
  uint64_t high_;
  std::array<uint32_t, 4> block_{};
  size_t used_ = 4;
};

void fill_normal(Stream stream, Tensor& result, int64_t next, int64_t end, double limit) {
  while (next < end) {
    for (const double x : stream.normal_pair(result.dtype())) {
      if (next < end && std::abs(x) < limit) store(result, next++, x);
    }
  }
}

// Rejection sampling uses an unknown number of words, so each small group of numbers gets its own
// range of the counter.
void fill_truncated_normal(Stream stream, Tensor& result) {
  constexpr int64_t kBlocksPerNumber = 64;
  const int64_t group = result.dtype() == DType::kFloat64 ? 2 : 4;
  for (int64_t first = 0; first < result.size(); first += group) {
    fill_normal(stream, result, first, std::min(first + group, result.size()), 2);
    stream.skip_blocks(group * kBlocksPerNumber);
  }
}

Value generate(const PhiloxState& state, DType dtype, const Shape& shape,
               std::function<void(Stream, Tensor&)> fill) {
  Graph& graph = state.key.graph();
  for (const Value part : {state.key, state.counter})
    require_type(part, DType::kUInt64, "a key or a counter");
  require_same_shape(graph, state.key.shape(), {1});
  require_rank(state.counter, 1, "the counter");
  graph.require_at_least(state.counter.dim(0), 2, "the counter has {0} parts but needs {1}");
  const Values inputs = {state.key, state.counter, sizes(graph, shape, DType::kInt64)};
  return routine(
      "Philox", inputs, dtype, shape, [dtype, fill = std::move(fill)](const Tensors& in) {
        Tensor result(dtype, load_all<int64_t>(in[2]));
        fill({load<uint64_t>(in[0]), load<uint64_t>(in[1], 0), load<uint64_t>(in[1], 1)}, result);
        return result;
      });
}

}  // namespace

PhiloxState philox_state(Value seed) {
  require_indices(seed, 1, "the seed");
  seed.graph().require_equal(seed.dim(0), 2, "the seed has {0} parts but needs {1}");
  const Types types = {{DType::kUInt64, Shape{1}}, {DType::kUInt64, Shape{2}}};
  const Values parts = routine("PhiloxState", {seed}, types, [](const Tensors& in) {
    // One block under a fixed key scrambles the seed.
    Stream stream(0x02461E293EC8F720, load<uint64_t>(in[0], 0), load<uint64_t>(in[0], 1));
    Tensors state = {Tensor(DType::kUInt64, {1}), Tensor(DType::kUInt64, {2})};
    store(state[0], 0, stream.long_word());
    store(state[1], 1, stream.long_word());
    return state;
  });
  return {parts[0], parts[1]};
}

Value philox_floats(const PhiloxState& state, Distribution distribution, DType dtype,
                    const Shape& shape) {
  if (!is_float(dtype)) fail(Code::kInvalidOp, "cannot draw {} at random", dtype);
  return generate(state, dtype, shape, [distribution](Stream stream, Tensor& result) {
    if (distribution == Distribution::kTruncatedNormal) {
      fill_truncated_normal(stream, result);
    } else if (distribution == Distribution::kNormal) {
      fill_normal(stream, result, 0, result.size(), INFINITY);
    } else {
      for (int64_t i = 0; i < result.size(); ++i) store(result, i, stream.fraction(result.dtype()));
    }
  });
}

Value philox_bits(const PhiloxState& state, DType dtype, const Shape& shape) {
  if (!is_integer(dtype) || size_of(dtype) < 4)
    fail(Code::kInvalidOp, "cannot draw {} at random", dtype);
  return generate(state, dtype, shape,
                  [is_long = size_of(dtype) == 8](Stream stream, Tensor& result) {
                    for (int64_t i = 0; i < result.size(); ++i) {
                      store<uint64_t>(result, i, is_long ? stream.long_word() : stream.word());
                    }
                  });
}

}  // namespace trueshape::ops
