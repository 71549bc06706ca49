// A format that exists only here, to show that a front end needs nothing but its two interfaces.
#include <sstream>

#include "api/file_of.h"
#include "core/base/elements.h"
#include "core/base/os.h"
#include "core/base/output_file.h"
#include "core/ops/control/state.h"
#include "core/ops/math/binary.h"
#include "frontends/registry/formats.h"
#include "support/findings.h"
#include "support/scratch_folder.h"
#include "trueshape/diff.h"
#include "trueshape/fix.h"
#include "trueshape/predictor.h"
#include "trueshape/saving.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

// NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
constexpr auto kToy = static_cast<Format>(200);

// y = gain * x, for rows of `width` numbers. The file is the text "TOY width gain".
struct ToyDocument final : ModelDocument {
  Program lower(const LowerOptions& options) const override {
    Program program(options);
    Graph& graph = program.graph();
    const Value x = program.add_input({.name = "x", .shape = Extents{-1, width}});
    const auto y = graph.expand({.name = "amplifier", .op = "Amplify", .inputs = {x}}, [&] {
      const VariableId id = graph.add_variable(
          {.key = "gain", .initial = weight(), .trainable = true, .changes = options.training});
      return Values{x * ops::read_variable(graph, id)};
    });
    program.add_output({.name = "y", .value = y ? y->front() : graph.opaque()});
    return program;
  }

  void store_weights(std::span<const TrainedWeight> trained, const LowerOptions&) override {
    for (const TrainedWeight& each : trained) gain = load<double>(each.value);
  }

  StoredContents contents() const override {
    return {.configuration = width, .weights = {weight()}};
  }

  Json settings_of(std::string_view name) const override {
    return name == "amplifier" ? Json(Json::Object{{"gain", gain}}) : Json();
  }

  StoredTensor weight() const { return StoredTensor(make_scalar(DType::kFloat32, gain)); }

  int64_t width = 0;
  double gain = 0;
};

ModelFile read_toy(const ModelSource& source) {
  ToyDocument toy;
  std::istringstream text{std::string(source.file.view().substr(3))};
  if (!(text >> toy.width >> toy.gain)) source.file.fail("the toy is broken");
  return {source.file.file_name(), kToy, toy};
}

void write_toy(const ModelDocument& document, const fs::path& path, const WeightStorage&) {
  const auto& toy = dynamic_cast<const ToyDocument&>(document);
  write_file(path, fmt::format("TOY {} {}", toy.width, toy.gain));
}

AnyDocument toy_from_program(const Program& program) {
  ToyDocument toy;
  toy.width = program.inputs().front().value.dim(1).value();
  toy.gain = load<double>(program.graph().variables().front().initial.read());
  return toy;
}

Data rows(Extents extents, const std::vector<double>& values) {
  return {"", make_floats(DType::kFloat32, std::move(extents), values)};
}

std::vector<double> predict(const Model& model) {
  const Prediction prediction = Predictor(model).predict(std::array{rows({1, 3}, {1, 2, 3})});
  return load_all<double>(prediction.outputs.at(0).tensor);
}

class ToyFormat : public testing::Test {
 protected:
  void SetUp() override {
    known_formats().push_back({
        .id = kToy,
        .name = "toy",
        .recognizes = [](const Bytes& file) { return file.view().starts_with("TOY"); },
        .read = read_toy,
        .write = write_toy,
        .from_program = toy_from_program,
        .extensions = {".toy"},
    });
    write_file(path_, "TOY 3 2");
  }

  void TearDown() override { known_formats().pop_back(); }

  ScratchFolder folder_;
  fs::path path_ = folder_ / "double.toy";
};

TEST_F(ToyFormat, IsRecognisedByContentAndFoundInAFolder) {
  write_file(folder_ / "notes.txt", "not a model");
  EXPECT_EQ(name_of(Model::load(folder_.path()).format()), "toy");
  EXPECT_EQ(parse_format("toy"), kToy);
  EXPECT_EQ(usual_extension(kToy), ".toy");
  write_file(folder_ / "disguised.h5", "TOY 3 2");
  EXPECT_EQ(Model::load(folder_ / "disguised.h5").format(), kToy);
  write_file(folder_ / "broken", "TOY three");
  EXPECT_THAT([&] { Model::load(folder_ / "broken"); }, fails_with(Code::kBadFile, "is broken"));
}

TEST_F(ToyFormat, IsInspected) {
  const Summary summary = Model::load(path_).inspect();
  ASSERT_FALSE(summary.layers.empty());
  EXPECT_EQ(summary.layers.back().op, "Amplify");
  EXPECT_EQ(summary.weights.at(0).name, "gain");
  EXPECT_EQ(summary.report.outputs.at(0).name, "y");
}

TEST_F(ToyFormat, IsChecked) {
  const Model model = Model::load(path_);
  Report report = model.check();
  hold_to_target(model, Target::kTfjsWebgl, {}, false, report);
  EXPECT_EQ(report.verdict(), Verdict::kOk);
  const Report misfit = model.check({}, std::array{rows({1, 2}, {1, 2})});
  EXPECT_EQ(misfit.findings.at(0).code, Code::kInputShape);
}

TEST_F(ToyFormat, IsRun) { EXPECT_THAT(predict(Model::load(path_)), ElementsAre(2, 4, 6)); }

TEST_F(ToyFormat, IsCompared) {
  write_file(folder_ / "triple.toy", "TOY 3 3");
  const Finding finding = diff(path_, folder_ / "triple.toy").report.findings.at(0);
  EXPECT_EQ(finding.at, "amplifier");
  EXPECT_THAT(finding.help, HasSubstr("`gain` is 2"));
}

TEST_F(ToyFormat, IsConvertedToATensorFlowJsGraph) {
  const Conversion done =
      convert(Model::load(path_), folder_ / "web", {.format = Format::kTfjsGraphModel});
  ASSERT_TRUE(done.is_written);
  EXPECT_EQ(done.difference, 0);
  const Model web = Model::load(folder_ / "web");
  EXPECT_EQ(web.format(), Format::kTfjsGraphModel);
  EXPECT_THAT(predict(web), ElementsAre(2, 4, 6));
  EXPECT_EQ(diff(path_, folder_ / "web").report.verdict(), Verdict::kOk);
}

TEST_F(ToyFormat, IsRefusedWhereOnlyLayersWillDo) {
  const Conversion done =
      convert(Model::load(path_), folder_ / "m.h5", {.format = Format::kKerasH5});
  EXPECT_FALSE(done.is_written);
  EXPECT_THAT(done.report.findings.at(0).message, HasSubstr("has no layers"));
}

TEST_F(ToyFormat, IsRewrittenFromTheCoreGraphIfItsFrontEndCan) {
  FixOptions wider;
  wider.shapes = {{"x", {"batch", 5}}};
  fix(Model::load(path_), wider).model.value().save(folder_ / "wide.toy");
  EXPECT_EQ(os::map_file(folder_ / "wide.toy").view(), "TOY 5 2");

  known_formats().back().from_program = nullptr;
  EXPECT_THAT(fix(Model::load(path_), wider).report.findings.at(0).message,
              HasSubstr("cannot be rewritten as a toy"));
}

TEST_F(ToyFormat, IsTrainedWithoutChangingTheOriginal) {
  const Model model = Model::load(path_);
  const Samples samples{.inputs = {rows({1, 3}, {1, 1, 1})}, .labels = {rows({1, 3}, {4, 4, 4})}};
  FitOptions once;
  once.epochs = 1;
  // The gradient of the loss is 2 * (2 - 4), so one step adds 1 to the gain.
  const Training training =
      train_model(model, samples, {.loss = "mse", .optimizer = "sgd", .learning_rate = 0.25}, once);
  EXPECT_FLOAT_EQ(file_of(training.model.value()).as<ToyDocument>()->gain, 3);
  EXPECT_EQ(file_of(model).as<ToyDocument>()->gain, 2);
}

}  // namespace
}  // namespace trueshape
