// Positions are computed in float32, as TensorFlow's are: its rounding decides what lies outside.
#include "core/ops/image/warp.h"

#include <algorithm>
#include <cmath>

#include "core/ops/core.h"
#include "core/ops/routine.h"
#include "core/ops/tasks.h"

namespace trueshape::ops {
namespace {

// One image of a batch.
struct Image {
  Image(const Tensor& images, int64_t index)
      : height(images.extent(1)),
        width(images.extent(2)),
        channels(images.extent(3)),
        pixels(images.data<float>() + index * height * width * channels) {}

  const float* at(int64_t y, int64_t x) const { return pixels + (y * width + x) * channels; }

  int64_t height;
  int64_t width;
  int64_t channels;
  const float* pixels;
};

Type sampled_type(Value images, const Dim& count, const Sampling& sampling) {
  require_type(images, DType::kFloat32, "the images");
  require_rank(images, 4, "the images");
  for (const Dim& size : {sampling.height, sampling.width}) {
    images.graph().require_at_least(size, 1, "the result cannot have a size of {0}");
  }
  return {DType::kFloat32, Shape{count, sampling.height, sampling.width, images.dim(3)}};
}

// The two pixels around a position along one axis.
struct Neighbours {
  bool is_inside = false;
  int64_t low = 0;
  int64_t high = 0;
  float fraction = 0;
};

// Position `i` of `count` that run from the fraction `from` of an axis to the fraction `to`.
Neighbours neighbours_of(float from, float to, int64_t i, int64_t count, int64_t size,
                         bool takes_nearest) {
  const auto last = static_cast<float>(size - 1);
  float position = 0.5F * (from + to) * last;
  if (count > 1) {
    const float step = (to - from) * last / static_cast<float>(count - 1);
    position = from * last + static_cast<float>(i) * step;
  }
  const bool is_inside = position >= 0 && position <= last;
  if (!is_inside) return {};
  if (takes_nearest) position = std::round(position);
  const auto pixel = [&](float x) { return std::min(static_cast<int64_t>(x), size - 1); };
  return {true, pixel(position), pixel(std::ceil(position)), position - std::floor(position)};
}

void interpolate(const Image& image, const Neighbours& y, const Neighbours& x, float* out) {
  const float* top_left = image.at(y.low, x.low);
  if (y.low == y.high && x.low == x.high) {
    std::copy_n(top_left, image.channels, out);
    return;
  }
  const float* top_right = image.at(y.low, x.high);
  const float* bottom_left = image.at(y.high, x.low);
  const float* bottom_right = image.at(y.high, x.high);
  const float across = x.fraction;
  const float down = y.fraction;
  for (int64_t c = 0; c < image.channels; ++c) {
    const float top = top_left[c] + (top_right[c] - top_left[c]) * across;
    const float bottom = bottom_left[c] + (bottom_right[c] - bottom_left[c]) * across;
    out[c] = top + (bottom - top) * down;
  }
}

float reflected(float x, float size) {
  const float period = 2 * size;
  x -= period * std::trunc(x / period);
  if (x < 0) return x < -size ? x + period : -x - 1;
  return x >= size ? period - x - 1 : x;
}

// Like TensorFlow, this counts the wraps in periods of `size - 1`, but shifts by `size` for each.
float wrapped(float x, float size) {
  return x + size * (std::trunc(-x / (size - 1)) + (x < 0 ? 1.0F : 0.0F));
}

float within_border(Project::Border border, float x, int64_t extent) {
  const auto size = static_cast<float>(extent);
  if (border == Project::Border::kConstant || (x >= 0 && x <= size - 1)) return x;
  if (extent <= 1) return 0;
  if (border == Project::Border::kReflect) x = reflected(x, size);
  if (border == Project::Border::kWrap) x = wrapped(x, size);
  return std::clamp(x, 0.0F, size - 1);
}

// `outside` holds the channels of the pixel that is used for every position beyond the image.
void sample(const Image& image, float y, float x, bool takes_nearest, const float* outside,
            float* out) {
  const auto pixel = [&](float row, float column) {
    const bool is_inside = row >= 0 && double{row} < static_cast<double>(image.height) &&
                           column >= 0 && double{column} < static_cast<double>(image.width);
    return is_inside ? image.at(static_cast<int64_t>(row), static_cast<int64_t>(column)) : outside;
  };
  if (takes_nearest) {
    std::copy_n(pixel(std::round(y), std::round(x)), image.channels, out);
    return;
  }
  const float top = std::floor(y);
  const float left = std::floor(x);
  const std::array corners = {pixel(top, left), pixel(top, left + 1), pixel(top + 1, left),
                              pixel(top + 1, left + 1)};
  for (int64_t c = 0; c < image.channels; ++c) {
    const float above = (left + 1 - x) * corners[0][c] + (x - left) * corners[1][c];
    const float below = (left + 1 - x) * corners[2][c] + (x - left) * corners[3][c];
    out[c] = (top + 1 - y) * above + (y - top) * below;
  }
}

}  // namespace

std::string CropBoxes::settings() const {
  return fmt::format("nearest={}, outside={}", sampling.takes_nearest, outside);
}

Types CropBoxes::infer(Graph& graph, Inputs in) const {
  require_type(in[1], DType::kFloat32, "the boxes");
  require_rank(in[1], 2, "the boxes");
  require_type(in[2], DType::kInt32, "the boxes' images");
  require_rank(in[2], 1, "the boxes' images");
  graph.require_equal(in[1].dim(1), 4, "a box has {1} coordinates, not {0}");
  const Dim count = graph.require_equal(in[1].dim(0), in[2].dim(0),
                                        "there are {0} boxes, but {1} indices of images");
  const Type result = sampled_type(in[0], count, sampling);
  for (const int axis : {1, 2}) {
    graph.require_at_least(in[0].dim(axis), 1, "cannot crop an image that has a size of {0}");
  }
  return {result};
}

void CropBoxes::evaluate(Evaluation& call) const {
  const std::span<const float> boxes = call.input(1).values<float>();
  const std::span<const int32_t> owners = call.input(2).values<int32_t>();
  for (const int32_t owner : owners) require_index(owner, call.input(0).extent(0));
  if (!std::ranges::all_of(boxes, [](float x) { return std::isfinite(x); })) {
    fail(Code::kNotFinite, "a box has a coordinate that is not finite");
  }
  Tensor& result = call.output();
  const int64_t height = result.extent(1);
  const int64_t width = result.extent(2);
  for_each_task(call, std::ssize(owners), [&](int64_t index) {
    const Image image(call.input(0), owners[index]);
    const float* box = &boxes[index * 4];
    std::vector<Neighbours> columns(width);
    for (int64_t x = 0; x < width; ++x) {
      columns[x] = neighbours_of(box[1], box[3], x, width, image.width, sampling.takes_nearest);
    }
    float* out = result.mutable_data<float>() + index * height * width * image.channels;
    for (int64_t y = 0; y < height; ++y) {
      const Neighbours row =
          neighbours_of(box[0], box[2], y, height, image.height, sampling.takes_nearest);
      for (const Neighbours& column : columns) {
        if (row.is_inside && column.is_inside) {
          interpolate(image, row, column, out);
        } else {
          std::fill_n(out, image.channels, outside);
        }
        out += image.channels;
      }
    }
  });
}

std::string Project::settings() const {
  constexpr std::array kBorders = {"constant", "reflect", "wrap", "nearest"};
  return fmt::format("nearest={}, border={}", sampling.takes_nearest,
                     kBorders[static_cast<size_t>(border)]);
}

Types Project::infer(Graph& graph, Inputs in) const {
  require_type(in[1], DType::kFloat32, "the transforms");
  require_rank(in[1], 2, "the transforms");
  require_type(in[2], DType::kFloat32, "the fill value");
  require_rank(in[2], 0, "the fill value");
  graph.require_equal(in[1].dim(1), 8, "a transform has {1} numbers, not {0}");
  graph.require({in[1].dim(0), Condition::Relation::kBroadcastsTo, in[0].dim(0)},
                "there are {0} transforms for {1} images");
  return {sampled_type(in[0], in[0].dim(0), sampling)};
}

void Project::evaluate(Evaluation& call) const {
  Tensor& result = call.output();
  const int64_t height = result.extent(1);
  const int64_t width = result.extent(2);
  const std::vector<float> outside(result.extent(3), *call.input(2).data<float>());
  for_each_task(call, result.extent(0) * height, [&](int64_t row) {
    const Image image(call.input(0), row / height);
    const float* t = call.input(1).data<float>() + row / height % call.input(1).extent(0) * 8;
    const auto y = static_cast<float>(row % height);
    for (int64_t column = 0; column < width; ++column) {
      float* out = result.mutable_data<float>() + (row * width + column) * image.channels;
      const auto x = static_cast<float>(column);
      const float depth = t[6] * x + t[7] * y + 1;
      if (depth == 0) {
        std::ranges::copy(outside, out);
        continue;
      }
      sample(image, within_border(border, (t[3] * x + t[4] * y + t[5]) / depth, image.height),
             within_border(border, (t[0] * x + t[1] * y + t[2]) / depth, image.width),
             sampling.takes_nearest, outside.data(), out);
    }
  });
}

}  // namespace trueshape::ops
