// Convolution as a matrix product whose left rows are patches of the image, read in place.
#pragma once

#include <span>

#include "engine/cpu/epilogue.h"
#include "engine/cpu/gemm.h"
#include "engine/cpu/window.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

struct Convolution {
  Window window;
  int64_t input_channels = 0;
  int64_t output_channels = 0;
  int64_t groups = 1;

  // A dense layer: one window per row.
  static Convolution dense(int64_t rows, int64_t depth, int64_t columns) {
    return {{.batch = rows}, depth, columns};
  }

  // The packed layout of the filter [depth, height, width, inputs / groups, outputs] as a matrix.
  PanelLayout layout() const {
    return {window.taps() * (input_channels / groups), output_channels, groups};
  }
  Cycles cost() const;
};

// Some of an image's channels, stored as an image of their own.
struct Channels {
  const float* data = nullptr;
  int64_t count = 0;
};

// The image that a convolution reads. Its parts need never be joined in memory.
struct Image {
  std::span<const Channels> parts;  // concatenated
  const float* gate = nullptr;      // [batch, channels] of factors, as in squeeze-and-excite
};

// An image to write, whose pixels need not be adjacent.
struct Pixels {
  float* data = nullptr;
  int64_t pixel_stride = 0;
  int64_t line_stride = 0;
  int64_t plane_stride = 0;
  int64_t image_stride = 0;
};

// `filter` is packed in convolution.layout().
void convolve(Workspace& workspace, const Convolution& convolution, const Image& input,
              const float* filter, const Epilogue& epilogue, float* output);
void convolve(Workspace& workspace, const Convolution& convolution, const Image& input,
              const float* filter, const Epilogue& epilogue, const Pixels& output);

}  // namespace trueshape::cpu
