// The files that graphs decode as they run: WAV and tf.train.Example.
#include "core/base/elements.h"
#include "io/containers/protobuf/example.h"
#include "io/containers/wav.h"
#include "support/findings.h"

namespace trueshape {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

std::string stereo_file() {
  return encode_wav({make_floats(DType::kFloat32, {2, 2}, {0.5, -1, 2, 0}), 8000});
}

std::string field(int number, const std::string& contents) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(contents.size())} +
         contents;
}

std::string example_with(const std::string& key, const std::string& feature) {
  return field(1, field(1, field(1, key) + field(2, feature)));
}

TEST(Wav, ReadsWhatItWritesPastAChunkOfOddSize) {
  const Audio audio = decode_wav({"a.wav", stereo_file().insert(36, "LIST\1\0\0\0x\0"s)});
  EXPECT_EQ(audio.rate, 8000);
  EXPECT_THAT(audio.samples.extents(), ElementsAre(2, 2));
  EXPECT_THAT(load_all<double>(audio.samples), ElementsAre(0.5, -1, 32767.0 / 32768, 0));
}

TEST(Wav, RefusesEveryFileThatIsCutShort) {
  const std::string file = stereo_file();
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_THAT([&] { decode_wav({"a.wav", file.substr(0, size)}); },
                fails_with(Code::kBadFile, "a.wav"));
  }
}

TEST(Wav, RefusesAFileOfNoChannels) {
  const Bytes file("a.wav", stereo_file().replace(22, 1, "\0"s));
  EXPECT_THAT([&] { decode_wav(file); }, fails_with(Code::kBadFile, "contradict"));
}

TEST(Example, TakesTheLastOfARepeatedFeaturePackedOrNot) {
  const protobuf::Example example(
      {"record", example_with("a", field(3, field(1, "\1"))) +
                     example_with("a", field(3, field(1, "\2\3") + "\x08\4"))});
  EXPECT_THAT(load_all<int64_t>(example.feature("a", DType::kInt64)), ElementsAre(2, 3, 4));
  EXPECT_FALSE(example.feature("b", DType::kInt64));
  EXPECT_THAT([&] { example.feature("a", DType::kString); },
              fails_with(Code::kInputDtype, "holds int64"));
}

TEST(Example, RefusesEveryRecordThatIsCutShort) {
  const std::string record = example_with("a", field(1, field(1, "text")));
  for (size_t size = 1; size < record.size(); ++size) {
    EXPECT_THAT([&] { protobuf::Example({"record", record.substr(0, size)}); },
                fails_with(Code::kBadFile, "record"));
  }
}

}  // namespace
}  // namespace trueshape
