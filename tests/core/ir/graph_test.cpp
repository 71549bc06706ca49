#include "core/ir/builtin_ops.h"
#include "core/ir/program.h"
#include "core/ops/core.h"
#include "core/ops/nn/pool.h"
#include "support/findings.h"

namespace trueshape::ops {
namespace {

class GraphTest : public testing::Test {
 protected:
  Program program_{{}};
  Graph& graph_ = program_.graph();
  Value image_ = program_.add_input({.name = "image", .shape = Extents{-1, -1, -1, 3}});

  Value layer(const std::string& name, const std::function<Value()>& build) {
    const auto outputs = graph_.expand({name, "Layer"}, [&] { return Values{build()}; });
    return outputs ? outputs->front() : graph_.opaque();
  }
};

TEST_F(GraphTest, SizesAreFollowedThroughTensors) {
  const Value shape = sizes(graph_, image_.shape());
  const Value half = cast(ceil(cast(take(shape, 0, 1), DType::kFloat32) * 0.5), DType::kInt32);
  const Value packed = stack({take(shape, 0, 0), sum(narrow(shape, 0, 2, 2), {0}), half}, 0);
  EXPECT_EQ(to_string(reported(read_sizes(packed))), "[batch, w + 3, (h + 1)//2]");
}

TEST_F(GraphTest, SizesRememberWhereTheyCameFrom) {
  const Value pooled =
      layer("pool", [&] { return pool(Pool::Function::kMax, image_, Windows(2, {2, 2})); });
  const Value flat = layer("flat", [&] { return reshape(pooled, {pooled.dim(0), -1}); });
  EXPECT_EQ(flat.dim(1).lineage.input_axes, 0b1111);
  EXPECT_EQ(graph_.origins()[flat.dim(1).lineage.origin].name, "flat");
  EXPECT_EQ(graph_.origins()[flat.dim(0).lineage.origin].name, "image");
}

TEST_F(GraphTest, OneCauseGivesOneFinding) {
  const Value wrong = layer("add", [&] { return image_ + full(graph_, DType::kFloat32, {4}, 1); });
  const Value after = layer("after", [&] { return relu(wrong); });
  EXPECT_TRUE(after.is_opaque());
  ASSERT_EQ(graph_.faults().size(), 1);
  EXPECT_EQ(graph_.faults()[0].finding.message,
            "`add` (Layer): the sizes 3 and 4 must be equal, or one of them 1");
}

TEST_F(GraphTest, AnOpenDemandIsKept) {
  split_evenly(image_, 1, 2);
  const auto demand =
      std::ranges::find_if(graph_.main().nodes, [](Node* n) { return n->as<Require>(); });
  ASSERT_NE(demand, graph_.main().nodes.end());
  EXPECT_EQ(to_string((*demand)->as<Require>()->condition), "h % 2 == 0");
}

TEST_F(GraphTest, WeightsAreReadOnlyOnDemand) {
  int reads = 0;
  const Value weight = constant(graph_, StoredTensor(DType::kFloat32, {3}, [&] {
                                  ++reads;
                                  return Tensor(DType::kFloat32, {3});
                                }));
  const Value scale = weight + 1;
  EXPECT_EQ((image_ * scale).rank(), 4);
  EXPECT_EQ(reads, 0);
  EXPECT_THAT(scale.constant().values<float>(), testing::Each(1));
}

}  // namespace
}  // namespace trueshape::ops
