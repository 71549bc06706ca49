// Stockham's FFT, on several rows at once. The rows are laid side by side as the columns of a real
// and an imaginary plane, so that every butterfly runs along whole vectors and needs no shuffle.
#include "engine/cpu/fourier.h"

#include <bit>
#include <complex>
#include <map>
#include <mutex>
#include <numbers>

#include "core/base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/fourier.cpp"
#include "engine/cpu/fourier_stage.h"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

struct Numbers {
  Vector real;
  Vector imaginary;
};

HWY_INLINE Numbers plus(Numbers a, Numbers b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
HWY_INLINE Numbers minus(Numbers a, Numbers b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
HWY_INLINE Numbers times(Numbers a, Root b) {
  return {hn::NegMulAdd(a.imaginary, splat(b.imag()), a.real * splat(b.real())),
          multiply_add(a.imaginary, splat(b.real()), a.real * splat(b.imag()))};
}

template <class Lanes>
HWY_INLINE void butterfly(const FourierStage& stage, int64_t group, int64_t offset, Lanes lanes) {
  const int64_t radix = stage.radix;
  const auto in = [&](int64_t k) HWY_ATTR {
    const int64_t at = (k * stage.groups + group) * stage.run + offset;
    return Numbers{lanes.load(stage.from.real + at), lanes.load(stage.from.imaginary + at)};
  };
  const auto out = [&](int64_t j, Numbers x) HWY_ATTR {
    if (j != 0) x = times(x, stage.roots[stage.root_step * group * j]);
    const int64_t at = (group * radix + j) * stage.run + offset;
    lanes.store(x.real, stage.to.real + at);
    lanes.store(x.imaginary, stage.to.imaginary + at);
  };
  if (radix == 4) {
    const Numbers even_sum = plus(in(0), in(2));
    const Numbers even_gap = minus(in(0), in(2));
    const Numbers odd_sum = plus(in(1), in(3));
    const Numbers odd_gap = minus(in(1), in(3));
    const Numbers turned = {odd_gap.imaginary, hn::Neg(odd_gap.real)};
    out(0, plus(even_sum, odd_sum));
    out(1, plus(even_gap, turned));
    out(2, minus(even_sum, odd_sum));
    out(3, minus(even_gap, turned));
  } else if (radix == 2) {
    out(0, plus(in(0), in(1)));
    out(1, minus(in(0), in(1)));
  } else {
    for (int64_t j = 0; j < radix; ++j) {
      Numbers sum = in(0);
      for (int64_t k = 1, turn = 0; k < radix; ++k) {
        turn += turn + j < radix ? j : j - radix;
        sum = plus(sum, times(in(k), stage.roots[stage.root_step * stage.groups * turn]));
      }
      out(j, sum);
    }
  }
}

void run_stage(FourierStage stage) {
  for (int64_t group = 0; group < stage.groups; ++group) {
    for_each_vector_compact(stage.run, [&](int64_t offset, auto lanes)
                                           HWY_ATTR { butterfly(stage, group, offset, lanes); });
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {
namespace {

// A butterfly's cost is the square of its radix. Beyond this, Bluestein's two transforms cost less.
constexpr int64_t kLargestRadix = 31;

// Factors `length` into radices. Empty if it has a prime factor above kLargestRadix.
std::vector<int64_t> radices_of(int64_t length) {
  std::vector<int64_t> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : std::vector<int64_t>();
}

Root root_of_unity(int64_t turn, int64_t of) {
  return Root(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(turn) / of));
}

void scale_rows(Planes planes, std::span<const Root> factors, int64_t width) {
  for (int64_t row = 0; row < std::ssize(factors); ++row) {
    const Root factor = factors[row];
    for (int64_t i = row * width; i < (row + 1) * width; ++i) {
      const float real = planes.real[i];
      planes.real[i] = real * factor.real() - planes.imaginary[i] * factor.imag();
      planes.imaginary[i] = real * factor.imag() + planes.imaginary[i] * factor.real();
    }
  }
}

class Plan {
 public:
  explicit Plan(int64_t length) : size_(length), radices_(radices_of(length)) {
    const bool convolves = length > 1 && radices_.empty();
    if (convolves) {
      size_ = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * length - 1));
      radices_ = radices_of(size_);
    }
    for (int64_t k = 0; k < size_; ++k) roots_.push_back(root_of_unity(k, size_));
    if (convolves) prepare_chirp(length);
  }

  // The rows that each plane must have.
  int64_t size() const { return size_; }

  // Transforms the columns of `data`, and returns whichever of `data` and `spare` holds the result.
  Planes transform(Planes data, Planes spare, int64_t width) const {
    if (chirp_.empty()) return run_stages(data, spare, width);
    // Bluestein: the transform is a convolution with a chirp, which may be padded to any length.
    scale_rows(data, chirp_, width);
    for (float* plane : {data.real, data.imaginary}) {
      std::fill(plane + std::ssize(chirp_) * width, plane + size_ * width, 0);
    }
    if (run_stages(data, spare, width).real != data.real) std::swap(data, spare);
    scale_rows(data, chirp_spectrum_, width);
    const Planes result = run_stages(data.swapped(), spare.swapped(), width).swapped();
    scale_rows(result, chirp_, width);
    return result;
  }

 private:
  Planes run_stages(Planes from, Planes to, int64_t width) const {
    auto* const run = TRUESHAPE_DISPATCH(run_stage);
    int64_t done = 1;
    for (const int64_t radix : radices_) {
      run({from, to, radix, size_ / (done * radix), done * width, roots_.data(), done});
      done *= radix;
      std::swap(from, to);
    }
    return from;
  }

  void prepare_chirp(int64_t length) {
    std::vector<float> memory(4 * size_);
    const Planes response = Planes::at(memory.data(), size_);
    for (int64_t k = 0; k < length; ++k) {
      chirp_.push_back(root_of_unity(checked_multiply(k, k) % (2 * length), 2 * length));
      for (const int64_t at : {k, (size_ - k) % size_}) {
        response.real[at] = chirp_[k].real() / static_cast<float>(size_);
        response.imaginary[at] = -chirp_[k].imag() / static_cast<float>(size_);
      }
    }
    const Planes spectrum = run_stages(response, Planes::at(&memory[2 * size_], size_), 1);
    for (int64_t k = 0; k < size_; ++k) {
      chirp_spectrum_.emplace_back(spectrum.real[k], spectrum.imaginary[k]);
    }
  }

  int64_t size_;
  std::vector<int64_t> radices_;
  std::vector<Root> roots_;
  std::vector<Root> chirp_;
  std::vector<Root> chirp_spectrum_;
};

std::shared_ptr<const Plan> plan_for(int64_t length) {
  constexpr size_t kMostKept = 16;
  static std::mutex mutex;
  static std::map<int64_t, std::shared_ptr<const Plan>> plans;
  const std::scoped_lock lock(mutex);
  if (const auto found = plans.find(length); found != plans.end()) return found->second;
  if (plans.size() == kMostKept) plans.clear();
  return plans.emplace(length, std::make_shared<const Plan>(length)).first->second;
}

// How the input or the output of a transform stores a row.
struct RowForm {
  int64_t count;
  int64_t floats_each;

  int64_t floats() const { return count * floats_each; }
};

// Half a spectrum is completed with its mirror image.
void read_rows(const float* rows, RowForm form, int64_t length, int64_t width, Planes to) {
  for (int64_t k = 0; k < length; ++k) {
    const bool is_mirrored = k >= form.count;
    const float* from = rows + (is_mirrored ? length - k : k) * form.floats_each;
    for (int64_t i = k * width; i < (k + 1) * width; ++i, from += form.floats()) {
      to.real[i] = from[0];
      to.imaginary[i] = form.floats_each == 1 ? 0 : from[1] * (is_mirrored ? -1.0F : 1.0F);
    }
  }
}

void write_rows(Planes from, int64_t width, float scale, RowForm form, float* rows) {
  for (int64_t row = 0; row < width; ++row) {
    for (int64_t i = row; i < form.count * width; i += width, rows += form.floats_each) {
      rows[0] = from.real[i] * scale;
      if (form.floats_each == 2) rows[1] = from.imaginary[i] * scale;
    }
  }
}

}  // namespace

void fourier(Workspace& workspace, const FourierTransform& transform, int64_t rows,
             const float* input, float* output) {
  const int64_t length = transform.length;
  if (rows == 0 || length == 0) return;
  const std::shared_ptr<const Plan> plan = plan_for(length);
  RowForm from = {length, transform.is_real ? 1 : 2};
  RowForm to = {transform.is_real ? length / 2 + 1 : length, 2};
  if (transform.is_inverse) std::swap(from, to);
  const int64_t most_rows = std::clamp<int64_t>(kCacheFloats / (4 * plan->size()), 1, kLineFloats);
  // The five extra cache lines keep the planes from falling on the same sets of the cache.
  const int64_t plane = plan->size() * most_rows + 5 * kLineFloats;
  const Cycles cost = 8.0 * rows * plan->size();
  workspace.run(ceil_div(rows, most_rows), cost, 4 * plane, [&](int64_t task, Scratch& scratch) {
    const int64_t first = task * most_rows;
    const int64_t width = std::min(most_rows, rows - first);
    // With real and imaginary parts swapped before and after, a transform is the inverse one.
    const auto view = [&](Planes x) { return transform.is_inverse ? x.swapped() : x; };
    const Planes data = Planes::at(scratch.data, plane);
    read_rows(input + first * from.floats(), from, length, width, view(data));
    const Planes result = plan->transform(data, Planes::at(scratch.data + 2 * plane, plane), width);
    write_rows(view(result), width, transform.is_inverse ? 1 / static_cast<float>(length) : 1, to,
               output + first * to.floats());
  });
}

}  // namespace trueshape::cpu
#endif
