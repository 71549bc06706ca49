// What each format supplies to image.cpp, and what the formats share.
#pragma once

#include "io/containers/image/image.h"

namespace trueshape::image {

ImageHeader read_png_header(const Bytes& file);
ImageHeader read_jpeg_header(const Bytes& file);
ImageHeader read_gif_header(const Bytes& file);
ImageHeader read_bmp_header(const Bytes& file);

// Each gives what comes easily to it; decode_image() sees to the rest of the options.
Tensor decode_png(const Bytes& file, const ImageOptions& options);
Tensor decode_jpeg(const Bytes& file, const ImageOptions& options);
Tensor decode_first_gif_frame(const Bytes& file);
Tensor decode_bmp(const Bytes& file);

// Room for decoded pixels. More of them than `file` can plausibly hold is a finding.
Tensor allocate_pixels(const Bytes& file, DType dtype, const Extents& extents);

// From EXIF data, which is laid out as a TIFF file. Damaged data counts as upright.
int exif_orientation(std::string_view tiff);

}  // namespace trueshape::image
