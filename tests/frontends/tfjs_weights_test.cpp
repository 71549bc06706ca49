#include "frontends/tfjs/tfjs_weights.h"

#include "core/base/elements.h"
#include "core/base/output_file.h"
#include "support/findings.h"
#include "support/scratch_folder.h"

namespace trueshape {
namespace {

using testing::ElementsAre;

class TfjsWeights : public testing::Test {
 protected:
  std::vector<TfjsWeight> read(std::string_view paths, std::string_view weights) const {
    const std::string manifest = fmt::format(R"([{{"paths": {}, "weights": {}}}])", paths, weights);
    return read_tfjs_weights(Json::parse(Bytes("model.json", manifest)), Folder(folder_.path()));
  }

  ScratchFolder folder_;
};

TEST_F(TfjsWeights, DequantisesAcrossShards) {
  write_file(folder_ / "a", std::string("\x00\x03\x00", 3));
  write_file(folder_ / "b", std::string(1, 0x3c));
  const auto weights = read(R"(["a", "b"])", R"([
      {"name": "q", "shape": [2], "dtype": "int32",
       "quantization": {"dtype": "uint8", "scale": 0.9, "min": -1}},
      {"name": "h", "shape": [], "dtype": "float32", "quantization": {"dtype": "float16"}}])");
  EXPECT_THAT(load_all<double>(weights.at(0).tensor.read()), ElementsAre(-1, 2));
  EXPECT_THAT(load_all<double>(weights.at(1).tensor.read()), ElementsAre(1));
}

TEST_F(TfjsWeights, NamesTheShardAtFault) {
  const auto read_all = [&] {
    read(R"(["a", "b", "c"])", R"([{"name": "w", "shape": [5], "dtype": "float32"}])");
  };
  write_file(folder_ / "a", "12345678");
  write_file(folder_ / "b", "12345");
  write_file(folder_ / "c", "1234");
  EXPECT_THAT(read_all, fails_with(Code::kBadFile, "b: cut short"));
  write_file(folder_ / "b", "<!DOCTYPE html><title>Not found</title>");
  EXPECT_THAT(read_all, fails_with(Code::kBadFile, "b: this is a web page"));
  EXPECT_THAT([&] { read(R"(["x/../../a"])", "[]"); }, fails_with(Code::kBadFile, "outside"));
}

TEST_F(TfjsWeights, ReadsWhatItWrote) {
  const TfjsWeight written[] = {{"s", StoredTensor(make_strings({2}, {"one", ""}))},
                                {"n", StoredTensor(make_integers(DType::kInt64, {1}, {-7}))}};
  const auto weights =
      read_tfjs_weights(write_tfjs_weights(written, folder_.path()), Folder(folder_.path()));
  EXPECT_THAT(weights.at(0).tensor.read().values<std::string>(), ElementsAre("one", ""));
  EXPECT_THAT(weights.at(1).tensor.read().values<int32_t>(), ElementsAre(-7));
}

}  // namespace
}  // namespace trueshape
