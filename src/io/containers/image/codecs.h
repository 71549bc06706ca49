// What each format supplies to image.cpp, and what the formats share.
#pragma once

#include "io/containers/image/image.h"

namespace trueshape::image {

ImageHeader read_png_header(const Bytes& file);
ImageHeader read_jpeg_header(const Bytes& file);
ImageHeader read_gif_header(const Bytes& file);
ImageHeader read_bmp_header(const Bytes& file);
ImageHeader read_webp_header(const Bytes& file);

// Each applies the options that its library can. decode_image() applies the rest.
Tensor decode_png(const Bytes& file, const ImageOptions& options);
Tensor decode_jpeg(const Bytes& file, const ImageOptions& options);
Tensor decode_bmp(const Bytes& file);
// These give [frames, height, width, channels].
Tensor decode_gif(const Bytes& file, int64_t most_frames);
Tensor decode_webp(const Bytes& file, int64_t most_frames);

// Allocates the decoded pixels. More pixels than `file` can plausibly hold are a finding.
Tensor allocate_pixels(const Bytes& file, DType dtype, const Extents& extents);

// Reads the orientation from EXIF data, which has TIFF's layout. Damaged data counts as upright.
int exif_orientation(std::string_view tiff);

}  // namespace trueshape::image
