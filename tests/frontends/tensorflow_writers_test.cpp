#include "core/base/elements.h"
#include "core/base/os.h"
#include "core/base/output_file.h"
#include "frontends/registry/read_model.h"
#include "frontends/registry/staged_model.h"
#include "frontends/tensorflow/lower.h"
#include "frontends/tensorflow/weights.h"
#include "io/containers/protobuf/text_formats.h"
#include "support/findings.h"
#include "support/graphs.h"
#include "support/scratch_folder.h"

namespace trueshape::tensorflow {
namespace {

// y = x @ w * two, where `w` is left to each test.
constexpr const char* kGraph = R"(
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "two" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
node { name: "product" op: "MatMul" input: ["x", "w"] }
node { name: "y" op: "Mul" input: ["product", "two"] })";

Tensor column(double first, double second) {
  return make_floats(DType::kFloat32, {2, 1}, std::vector{first, second});
}

Document make_document(Packaging packaging) {
  Document document(packaging, "absent/model");
  const GraphDef graph =
      decode_graph(protobuf::from_text(schema()["GraphDef"], Bytes("graph", kGraph)));
  NodeDef& weight = document.meta_graphs.emplace_back(MetaGraphDef{graph}).graph.nodes[1];
  if (packaging == Packaging::kSavedModel || packaging == Packaging::kMetaGraph) {
    weight.op = "VariableV2";
    document.checkpoint.emplace().tensors["w"] = StoredTensor(column(1, 2));
  } else {
    weight.attributes["value"] = StoredTensor(column(1, 2));
  }
  return document;
}

const LowerOptions& one_row() {
  static const LowerOptions options{.feeds = {{"x", std::vector<ReportedDim>{1, 2}}}};
  return options;
}

double predict(const Document& document) {
  const std::array inputs = {column(1, 10).reshaped({1, 2})};
  return load<double>(run_reference(lower(document, one_row()), inputs)[0]);
}

class TensorflowWriters : public testing::TestWithParam<std::pair<Packaging, std::string>> {
 protected:
  void write(const Document& document) const {
    const std::map<Packaging, Format> formats = {{Packaging::kSavedModel, Format::kSavedModel},
                                                 {Packaging::kMetaGraph, Format::kMetaGraph},
                                                 {Packaging::kFrozenGraph, Format::kFrozenGraph},
                                                 {Packaging::kTfjs, Format::kTfjsGraphModel}};
    StagedModel({.format = formats.at(document.packaging), .document = document}, path_,
                Overwrite::kNo)
        .commit();
  }

  ScratchFolder folder_;
  std::filesystem::path path_ = folder_ / GetParam().second;
  Document document_ = make_document(GetParam().first);
};

TEST_P(TensorflowWriters, WriteNewWeightsAndLeaveTheOriginal) {
  Document trained = document_;
  replace_weights(trained, {{"w", column(3, 4)}});
  write(trained);
  const ModelFile read = read_model(path_);
  EXPECT_EQ(read.as<Document>()->packaging, document_.packaging);
  EXPECT_EQ(predict(*read.as<Document>()), 86);
  EXPECT_EQ(predict(document_), 42);
}

TEST_P(TensorflowWriters, RefuseWeightsThatDoNotFit) {
  EXPECT_THAT([&] { replace_weights(document_, {{"w", Tensor(DType::kFloat32, {2})}}); },
              fails_with(Code::kWeightShape, "`w`"));
  EXPECT_THAT([&] { replace_weights(document_, {{"v", column(3, 4)}}); },
              fails_with(Code::kWeightMissing, "`v`"));
}

TEST_P(TensorflowWriters, LeaveNothingBehindOnFailure) {
  const StoredTensor unreadable(DType::kFloat32, {2, 1},
                                []() -> Tensor { fail(Code::kBadFile, "torn"); });
  document_.meta_graphs[0].graph.nodes[2].attributes["value"] = unreadable;
  EXPECT_THAT([&] { write(document_); }, fails_with(Code::kBadFile, "torn"));
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

INSTANTIATE_TEST_SUITE_P(Formats, TensorflowWriters,
                         testing::Values(std::pair(Packaging::kSavedModel, "saved"),
                                         std::pair(Packaging::kMetaGraph, "model.meta"),
                                         std::pair(Packaging::kMetaGraph, "run/"),
                                         std::pair(Packaging::kFrozenGraph, "graph.pb"),
                                         std::pair(Packaging::kFrozenGraph, "graph.pbtxt"),
                                         std::pair(Packaging::kTfjs, "web"),
                                         std::pair(Packaging::kTfjs, "net.json")));

TEST(FrozenGraph, KeepsFieldsThatItDoesNotKnow) {
  const ScratchFolder folder;
  const std::string unknown = "\xa2\x06\x05later";  // field 100
  Document document = make_document(Packaging::kFrozenGraph);
  GraphDef& graph = document.meta_graphs[0].graph;
  graph.nodes[0].rest = protobuf::Message(schema()["NodeDef"], Bytes("node", unknown));
  write_file(folder / "first.pb", encode(graph).encode() + unknown);
  StagedModel(read_model(folder / "first.pb"), folder / "second.pb", Overwrite::kNo).commit();
  EXPECT_EQ(os::map_file(folder / "second.pb").view(), os::map_file(folder / "first.pb").view());
}

TEST(FrozenGraph, TrainsItsKernelsButNotItsOtherConstants) {
  LowerOptions options = one_row();
  options.training = true;
  const Program program = lower(make_document(Packaging::kFrozenGraph), options);
  ASSERT_EQ(program.graph().variables().size(), 1);
  const Variable& weight = program.graph().variables()[0];
  EXPECT_EQ(weight.key, "w");
  EXPECT_TRUE(weight.trainable && weight.changes);
}

}  // namespace
}  // namespace trueshape::tensorflow
