#include "io/containers/protobuf/tensor_proto.h"
#include "io/containers/protobuf/text_formats.h"
#include "support/findings.h"

namespace trueshape::protobuf {
namespace {

using testing::ElementsAre;

const Type& sample() {
  static const Schema schema(R"(
message Sample { name 1 string  sizes 2 int64*  shift 3 sint64  rate 4 float  kind 5 Kind
  inner 6 Sample  raw_data 7 bytes  labels 8 string:int32 }
enum Kind { PLAIN FANCY=7 })");
  return schema["Sample"];
}

Message parse(const Type& type, const std::string& text) {
  return from_text(type, Bytes("m.pbtxt", text));
}

constexpr const char* kText = R"(
  name: "a" 'b'  # strings are joined
  sizes: [1, -2] sizes: 0x10
  shift: -3; rate: 0.25f, kind: FANCY
  inner < raw_data: "\000\xff\n" >
  labels { key: "cat" value: 4 })";

TEST(Protobuf, ReadsText) {
  const Message message = parse(sample(), kText);
  EXPECT_EQ(message.text("name"), "ab");
  EXPECT_THAT(message.integers("sizes"), ElementsAre(1, -2, 16));
  EXPECT_EQ(message.integer("shift"), -3);
  EXPECT_EQ(message.real("rate"), 0.25);
  EXPECT_EQ(message.integer("kind"), 7);
  EXPECT_EQ(message.message("inner").text("raw_data"), std::string("\0\xff\n", 3));
}

TEST(Protobuf, EachSpellingGivesBackTheMessage) {
  const Message message = parse(sample(), kText);
  EXPECT_EQ(parse(sample(), to_text(message)).encode(), message.encode());
  EXPECT_EQ(to_json(message)["inner"]["rawData"], Json("AP8K"));
  EXPECT_EQ(from_json(sample(), to_json(message), "m.json").encode(), message.encode());
}

TEST(Protobuf, ReadsPackedNumbersAndKeepsUnknownFields) {
  const std::string encoded = "\x12\x03\x01\xac\x02\xa0\x06\x2a";  // sizes, then field 100
  const Message message(sample(), Bytes("m.pb", encoded));
  EXPECT_THAT(message.integers("sizes"), ElementsAre(1, 300));
  EXPECT_EQ(message.encode(), encoded);
}

TEST(Protobuf, NamesTheFileThatIsWrong) {
  EXPECT_THAT([] { Message(sample(), Bytes("m.pb", "\x0a\x05xy")); },
              fails_with(Code::kBadFile, "m.pb: cut short"));
  std::string deep;
  for (int i = 0; i < 10 * kMaxDepth; ++i) deep += "inner {";
  for (const std::string& text :
       std::vector<std::string>{"colour: 1", "kind: RED", "inner {", "name: \"a", deep}) {
    EXPECT_THAT([&] { parse(sample(), text); }, fails_with(Code::kBadFile, "m.pbtxt")) << text;
  }
}

TEST(Protobuf, TheLastListedElementFillsATensor) {
  const Message proto = parse(tensor_schema()["TensorProto"],
                              "dtype: DT_INT32 tensor_shape { dim { size: 4 } } int_val: [5, 6]");
  const Tensor tensor = read_tensor(proto).read();
  EXPECT_THAT(std::vector(tensor.data<int32_t>(), tensor.data<int32_t>() + 4),
              ElementsAre(5, 6, 6, 6));
}

TEST(Protobuf, ContentMustFillATensor) {
  const Message proto =
      parse(tensor_schema()["TensorProto"],
            "dtype: DT_FLOAT tensor_shape { dim { size: 4 } } tensor_content: 'abcd'");
  EXPECT_THAT([&] { read_tensor(proto).read(); }, fails_with(Code::kBadFile));
}

}  // namespace
}  // namespace trueshape::protobuf
