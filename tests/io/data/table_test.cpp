// CSV and JSON, and fitting numbers to an input's type.

#include "core/base/elements.h"
#include "io/containers/support.h"
#include "io/data/fit.h"

namespace trueshape::data {
namespace {

using namespace std::string_literals;
using Dims = std::vector<ReportedDim>;
using testing::ElementsAre;

Tensor read(const std::string& text, DType dtype = DType::kUnknown,
            const ReportedShape& shape = {}) {
  return fit(read_file(Bytes("x", text))[0], {"in", dtype, shape}).tensor;
}

TEST(Table, IsTheSameHoweverItWasSaved) {
  const Tensor expected = make_floats(DType::kFloat64, {2, 2}, {1.5, -2, 30, 0.25});
  for (const std::string& text : {
           "1.5,-2\n30,0.25"s,
           "\xef\xbb\xbf\"a, b\",c\r\n\"1.5\", -2 \r\n\r\n,\r\n3e1,+.25\r\n"s,
           "Größe;y\r1,5;\u22122\r30;0,25\r"s,
           "Gr\xf6\xdf"
           "e\ty\n1,5\t-2\n30\t0,25\n"s,
           "Run 7, as measured\nRows,2\n\nx,y\ncm,kg\n---,---\n1.5,-2\n# checked\n30,0.25\n"s,
           "sep=|\n1.5|-2|\n30|0.25|\n"s,
           "x,y\n\"1,5\",-2\n30,\"0,25\"\n"s,
           "  1.5  -2\n 30.0 0.25 \n"s,
           ",x,y\n0,1.5,-2\n1,30,0.25\n"s,
           ",0,1\nfirst,1.5,-2\nsecond,30,0.25\n"s,
           ",x,y\n,1.5,-2\n,30,0.25\n"s,
           "[[1.5, -2], [30, 0.25]]"s,
           R"({"instances": [{"x": [1.5, -2]}, {"x": [30, 0.25]}]})"s,
       }) {
    SCOPED_TRACE(text);
    EXPECT_EQ(spelled(read(text)), spelled(expected));
  }
  EXPECT_THAT(load_all<int64_t>(read("9007199254740993,TRUE")), ElementsAre(9007199254740993, 1));
}

TEST(Table, NamesWhatIsWrongOrAmbiguous) {
  const std::map<std::string, std::string> faults = {
      {"a,b\n1,2\n\n3,4 kg\n", "row 4, column 2 (b) holds `4 kg`"},
      {"1,oops\n3,4\n", "row 1, column 2 holds `oops`"},
      {"n/a\n3\n", "row 1, column 1 holds `n/a`"},
      {"(2),a\n3,4\n", "row 1, column 1 holds `(2)`"},
      {",x,y\nfirst,1.5-,2-\nsecond,3,4\n", "row 2, column 2 (x) holds `1.5-`"},
      {"\uff11\uff12\n3\n", "row 1, column 1 holds `\uff11\uff12`"},
      {"1,\n3,4\n", "row 1, column 2 is empty"},
      {"1,2\n3\n", "row 2, column 2 is empty"},
      {"1,2\nTotal,2\n", "row 2, column 1 holds `Total`"},
      {"a,b\n1,\n2,\n", "row 2, column 2 (b) is empty"},
      {R"(["n/a", 1])", "[0] is \"n/a\""},
      {"1,234;5\n", "decimals or thousands"},
      {"1,5;2.5\n", "one decimal mark"},
      {"0,1,2\n0.5,0.5,0.5\n", "may be data or a header"},
      {"a,b\n", "no row of numbers"},
      {"", "empty"},
      {"[[1, 2], [3]]", "[1] is a list of 1, where a list of 2"},
      {R"({"age": [1, null]})", "age[1] is null"},
      {"\x80\x04\x95", "pickle"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { read(fault.first); }, fails_with(Code::kBadFile, fault.second))
        << fault.first;
  }
}

TEST(Table, SurvivesDamage) {
  for (const char* text : {"t\n\"a\",b\r\n1.5,\"2\"\n3,4e2\n", R"({"a": [[1, 2.5], [3, 4]]})"}) {
    expect_to_survive_damage(Bytes("x", text), 400, [](const Bytes& file) {
      const Item item = read_file(file)[0];
      fit(item, {.dtype = DType::kString});
      fit(item, {});
    });
  }
}

TEST(Table, TakesTheInputsShapeWhereTheCountFits) {
  const auto extents = [](const std::string& text, const Dims& shape) {
    return read(text, DType::kFloat32, shape).extents();
  };
  const std::string two_by_four = "1,2,3,4\n5,6,7,8\n";
  EXPECT_THAT(extents(two_by_four, {"batch", 2, 2, 1}), ElementsAre(2, 2, 2, 1));
  EXPECT_THAT(extents(two_by_four, {"batch", "time", 2}), ElementsAre(2, 2, 2));
  EXPECT_THAT(extents(two_by_four, {"batch", "time", 4}), ElementsAre(1, 2, 4));
  EXPECT_THAT(extents(two_by_four, {"batch", 2, 4, 1}), ElementsAre(1, 2, 4, 1));
  EXPECT_THAT(extents(two_by_four, {"batch", 3}), ElementsAre(2, 4));
  EXPECT_THAT(extents("1\n2\n", {"batch"}), ElementsAre(2));
}

TEST(Table, TellsWhichColumnsItTook) {
  EXPECT_EQ(fit(read_file(Bytes("x", ",b,a\n0,1,2\n"))[0], {"in", DType::kFloat32}).note,
            "x: 1 row of 2 numbers (b, a; the unnamed first column is left out), given to `in` as "
            "float32 [1, 2]");
}

TEST(Table, HoldsWords) {
  EXPECT_EQ(
      spelled(read("text\nfine, thanks\n\"say \"\"1\"\"\"\n", DType::kString, Dims{"batch", 1})),
      spelled(make_strings({2, 1}, {"fine, thanks", "say \"1\""})));
  EXPECT_EQ(spelled(read("a;007\n\"c;\nd\";\n", DType::kString, Dims{"batch", 2})),
            spelled(make_strings({2, 2}, {"a", "007", "c;\nd", ""})));
}

TEST(FitDtype, ConvertsOnlyWhatSurvives) {
  EXPECT_THAT(load_all<int64_t>(read("[0.0, 255.0]", DType::kUInt8)), ElementsAre(0, 255));
  EXPECT_EQ(read("[0.1, NaN]", DType::kFloat32).dtype(), DType::kFloat32);
  const std::vector<std::tuple<std::string, DType, std::string>> losses = {
      {"[[1, 2], [256, 4]]", DType::kUInt8, "256 at [1, 0] of x"},
      {"[0.5]", DType::kInt32, "0.5"},
      {"[NaN]", DType::kInt64, "nan"},
      {"[-1]", DType::kUInt64, "-1"},
      {"[2]", DType::kBool, "2"},
      {"[70000]", DType::kFloat16, "70000"},
      {"[1e300]", DType::kFloat32, "1e+300"},
      {R"(["1"])", DType::kFloat32, "holds string"},
      {"[1]", DType::kString, "holds int64"}};
  for (const auto& loss : losses) {
    EXPECT_THAT([&] { read(std::get<0>(loss), std::get<1>(loss)); },
                fails_with(Code::kInputDtype, std::get<2>(loss)));
  }
}

}  // namespace
}  // namespace trueshape::data
