#include "trueshape/tensor.h"

#include <cmath>

#include "core/base/elements.h"
#include "core/base/half.h"
#include "core/base/stored_tensor.h"
#include "support/findings.h"

namespace trueshape {
namespace {

using testing::ElementsAre;

TEST(Tensor, CastsAsTensorFlowDoes) {
  const Tensor x = make_floats(DType::kFloat32, {4}, {-1.9, 0.0, 2.9, 300.0});
  EXPECT_THAT(load_all<int64_t>(x.cast(DType::kInt32)), ElementsAre(-1, 0, 2, 300));
  EXPECT_THAT(load_all<int64_t>(x.cast(DType::kUInt8)), ElementsAre(255, 0, 2, 44));
  EXPECT_THAT(load_all<int64_t>(x.cast(DType::kBool)), ElementsAre(1, 0, 1, 1));
}

TEST(Tensor, RowsShareAndClonesDoNot) {
  Tensor x = make_integers(DType::kInt16, {3, 2}, {0, 1, 2, 3, 4, 5});
  const Tensor rows = x.rows(1, 3);
  const Tensor copy = rows.clone();
  store<int64_t>(x, 2, 9);
  EXPECT_THAT(load_all<int64_t>(rows), ElementsAre(9, 3, 4, 5));
  EXPECT_THAT(load_all<int64_t>(copy), ElementsAre(2, 3, 4, 5));
}

TEST(Tensor, RefusesSizesBeyondTheMachine) {
  EXPECT_THAT([] { Tensor(DType::kFloat32, {1LL << 40, 1LL << 40}); },
              fails_with(Code::kBadFile, "64 bits"));
  EXPECT_THAT([] { Tensor(DType::kFloat32, {1LL << 50}); }, fails_with(Code::kBadFile, "MiB"));
}

TEST(Half, EveryValueSurvivesTheRoundTrip) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    if (const float x = widen_float16(bits); !std::isnan(x)) {
      ASSERT_EQ(narrow_to_float16(x), bits);
    }
    if (const float x = widen_bfloat16(bits); !std::isnan(x)) {
      ASSERT_EQ(narrow_to_bfloat16(x), bits);
    }
  }
}

TEST(Half, RoundsTiesToEvenAndOverflowsToInfinity) {
  const auto rounded = [](float x) { return widen_float16(narrow_to_float16(x)); };
  EXPECT_EQ(rounded(2049), 2048);
  EXPECT_EQ(rounded(2051), 2052);
  EXPECT_EQ(rounded(65519), 65504);
  EXPECT_EQ(rounded(65520), INFINITY);
  EXPECT_EQ(rounded(0x1.8p-24F), 0x1p-23F);
}

TEST(StoredTensor, ReadsUnalignedBytesAndRefusesTheWrongCount) {
  const Bytes file("w.bin", std::string("\0\1\0\0\0\2\0\0\0", 9));
  EXPECT_THAT(StoredTensor(DType::kInt32, {2}, file.slice(1)).read().values<int32_t>(),
              ElementsAre(1, 2));
  EXPECT_THAT([&] { StoredTensor(DType::kInt32, {2}, file); }, fails_with(Code::kBadFile, "w.bin"));
}

}  // namespace
}  // namespace trueshape
