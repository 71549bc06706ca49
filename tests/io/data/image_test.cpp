// Decoding images as TensorFlow does, and fitting them to a model.

#include "io/containers/image/image.h"

#include <sstream>

#include "core/base/elements.h"
#include "io/containers/support.h"
#include "io/data/fit.h"
#include "io/data/pixels.h"

namespace trueshape::data {
namespace {

using Dims = std::vector<ReportedDim>;

FittedTensor fit_fixture(const std::string& name, DType dtype, const ReportedShape& shape,
                         const PixelScale& scale = {}) {
  return fit(read_file(fixture(name))[0], {"photo", dtype, shape}, scale);
}

TEST(Image, HasTensorFlowsPixels) {
  const Arrays expected = arrays_in(fixture("images.expected.npz"));
  ASSERT_GT(expected.size(), 30);
  for (const auto& [key, pixels] : expected) {
    std::string name;
    int bits = 0;
    ImageOptions options;
    std::istringstream(key) >> name >> options.channels >> bits >> options.ratio >>
        options.accurate_dct >> options.fancy_upscaling;
    options.dtype = bits == 16 ? DType::kUInt16 : DType::kUInt8;
    EXPECT_EQ(spelled(decode_image(fixture(name), options)), spelled(pixels)) << key;
    if (options.channels != 0) continue;
    const ImageHeader header = read_image_header(fixture(name));
    EXPECT_THAT(pixels.extents(),
                testing::ElementsAre(header.height, header.width, header.channels));
  }
  EXPECT_EQ(spelled(decode_frames(fixture("frames.gif"))),
            spelled(arrays_in(fixture("fitted.expected.npz")).at("frames")));
  EXPECT_EQ(spelled(decode_frames(fixture("frames.webp"))),
            spelled(arrays_in(fixture("fitted.expected.npz")).at("webp frames")));
}

TEST(Image, SurvivesDamage) {
  for (const char* name : {"palette.png", "turned.jpeg", "grey.jpg", "rgb.bmp", "frames.gif",
                           "rgb.webp", "rgba.webp", "frames.webp"}) {
    expect_to_survive_damage(fixture(name), 200, [](const Bytes& file) { decode_image(file); });
  }
  const Bytes jpeg = fixture("rgb.jpg");
  EXPECT_THAT([&] { decode_image(jpeg.slice(0, jpeg.size() - 20)); },
              fails_with(Code::kBadFile, "cut short"));
}

TEST(Image, HoldsAPngsChunksToTheirChecksums) {
  for (const char* chunk : {"IHDR", "PLTE", "tRNS", "IDAT"}) {
    std::string png(fixture("palette.png").view());
    const size_t start = png.find(chunk);
    const size_t length =
        static_cast<uint8_t>(png[start - 2]) << 8 | static_cast<uint8_t>(png[start - 1]);
    png[start + 4 + length] ^= 1;
    EXPECT_THAT([&] { decode_image(Bytes("a.png", png), {}); },
                fails_with(Code::kBadFile, fmt::format("{}: CRC error", chunk)));
  }
}

TEST(FitImage, ResizesAndScalesAsTensorFlowDoes) {
  const FittedTensor fitted =
      fit_fixture("rgba.png", DType::kFloat32, Dims{"batch", 7, 16, 3}, PixelScale::parse("-1:1"));
  const Tensor expected = arrays_in(fixture("fitted.expected.npz")).at("resized");
  EXPECT_THAT(load_all<double>(fitted.tensor),
              testing::Pointwise(testing::DoubleNear(1e-6), load_all<double>(expected)));
  EXPECT_THAT(fitted.note, testing::EndsWith("18 x 10 RGBA PNG, made RGB, resized to 7 x 16, given "
                                             "to `photo` as float32 [1, 7, 16, 3] from -1 to 1"));
  EXPECT_THAT([] { PixelScale::parse("255"); }, fails_with(Code::kUsage, "LOW:HIGH"));
}

TEST(FitImage, TurnsUprightAsPillowDoes) {
  const Arrays expected = arrays_in(fixture("fitted.expected.npz"));
  for (int orientation = 1; orientation <= 8; ++orientation) {
    EXPECT_EQ(spelled(turn_upright(expected.at("upright 1"), orientation)),
              spelled(expected.at(fmt::format("upright {}", orientation))));
  }
  EXPECT_EQ(fit_fixture("turned.jpeg", DType::kUInt8, {}).tensor.extents(),
            (Extents{1, 10, 18, 3}));
}

TEST(FitImage, TakesTheLayoutFromTheShape) {
  const std::vector<std::pair<Dims, Extents>> cases = {{{"batch", "h", "w", "c"}, {1, 18, 10, 3}},
                                                       {{"batch", 3, "h", "w"}, {1, 3, 18, 10}},
                                                       {{"batch", 1, 28, 28}, {1, 1, 28, 28}},
                                                       {{"batch", 4, 4, 1}, {1, 4, 4, 1}},
                                                       {{"h", "w", 4}, {18, 10, 4}},
                                                       {{"batch", 28, 28}, {1, 28, 28}},
                                                       {{"batch", 784}, {1, 784}}};
  for (const auto& [shape, extents] : cases) {
    EXPECT_EQ(fit_fixture("rgb.png", DType::kUInt8, shape).tensor.extents(), extents);
  }
  const Tensor planes = fit_fixture("rgb.png", DType::kUInt8, Dims{3, "h", "w"}).tensor;
  EXPECT_EQ(load<int64_t>(planes, 2 * 180 + 7),
            load<int64_t>(decode_image(fixture("rgb.png")), 7 * 3 + 2));
  EXPECT_THAT([] { fit_fixture("rgb.png", DType::kFloat32, Dims{"batch", 10}); },
              fails_with(Code::kInputShape, "[batch, 10]"));
}

TEST(FitImage, GivesAStringInputTheFile) {
  EXPECT_THAT(fit_fixture("rgb.jpg", DType::kString, Dims{"batch"}).tensor.values<std::string>()[0],
              fixture("rgb.jpg").view());
}

}  // namespace
}  // namespace trueshape::data
