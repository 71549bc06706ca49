#include "io/containers/json.h"

#include "support/findings.h"

namespace trueshape {
namespace {

Json parse(std::string text) { return Json::parse(Bytes("model.json", std::move(text))); }

TEST(Json, WritesBackWhatPythonWrote) {
  const std::string text = R"({"z": [1, 1.0, NaN, -Infinity], "a": "NaN \" NaN", "n": null})";
  EXPECT_EQ(parse(text).dump(), text);
}

TEST(Json, SkipsAByteOrderMark) { EXPECT_EQ(parse("\xef\xbb\xbf[2]").at(0).as_integer(), 2); }

TEST(Json, TurnsMistakesIntoFindings) {
  EXPECT_THAT([] { parse("{\"a\": "); }, fails_with(Code::kBadFile, "model.json: not valid JSON"));
  EXPECT_THAT([] { parse(std::string(1000, '[')); }, fails_with(Code::kBadFile, "nested"));
  EXPECT_THAT([] { parse("[2.5]").at(0).as_integer(); }, fails_with(Code::kBadFile, "2.5"));
  EXPECT_THAT([] { parse("{}").at("units"); }, fails_with(Code::kBadFile, "units"));
}

}  // namespace
}  // namespace trueshape
