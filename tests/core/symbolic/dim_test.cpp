#include <random>

#include "core/symbolic/condition.h"
#include "core/symbolic/symbols.h"
#include "support/findings.h"

namespace trueshape {
namespace {

using Relation = Condition::Relation;

class DimTest : public testing::Test {
 protected:
  Symbols symbols_;
  Dim h_ = symbols_.create("h", {1, Interval::kUnbounded});
  Dim w_ = symbols_.create("w", {1, Interval::kUnbounded});
};

TEST_F(DimTest, DifferentPathsMeetInOneForm) {
  EXPECT_EQ(ceil_div(ceil_div(h_, 2), 2), ceil_div(h_, 4));
  EXPECT_EQ(floor_div(h_ - 3 + 2, 2) + 1, ceil_div(h_, 2));
  EXPECT_EQ(floor_div((h_ - 2) * (w_ - 2) * 32, w_ - 2), (h_ - 2) * 32);
  EXPECT_EQ(min(floor_div(h_, 2), h_), floor_div(h_, 2));
  EXPECT_EQ(broadcast(h_, broadcast(h_, w_)), broadcast(w_, h_));
}

TEST_F(DimTest, IsSpeltAsInPython) {
  EXPECT_EQ(to_string(ceil_div(h_, 2) * 2 - 1), "2*((h + 1)//2) - 1");
  EXPECT_EQ(to_string(min(h_ * w_, 9)), "min(h*w, 9)");
}

TEST_F(DimTest, ConditionsAreProvedRefutedOrLeftOpen) {
  EXPECT_EQ(decide({h_, Relation::kAtLeast, floor_div(h_, 4) * 4}), true);
  EXPECT_EQ(decide({h_ * 32, Relation::kEqual, 100}), false);
  EXPECT_EQ(decide({h_ * w_ * 6, Relation::kMultiple, w_ * 3}), true);
  EXPECT_EQ(decide({h_, Relation::kEqual, floor_div(h_, 2) * 2}), std::nullopt);
}

TEST_F(DimTest, OverflowIsAFinding) {
  EXPECT_THAT([&] { h_ * (1LL << 40) * (1LL << 40); }, fails_with(Code::kBadFile, "64 bits"));
}

// Each Dim is built alongside the number that it must equal at one point.
TEST_F(DimTest, SimplifyingNeverChangesAValueNorProvesAFalsehood) {
  std::mt19937 random(symbols_.count());
  for (int trial = 0; trial < 300; ++trial) {
    std::uniform_int_distribution<int64_t> size(1, 40);
    const std::vector<int64_t> point = {size(random), size(random)};
    std::vector<std::pair<Dim, Dim>> known = {{h_, point[0]}, {w_, point[1]}, {2, 2},
                                              {3, 3},         {-5, -5},       {1, 1}};
    for (int step = 0; step < 7; ++step) {
      const auto [a, a_value] = known[random() % known.size()];
      const auto [b, b_value] = known[random() % known.size()];
      const auto apply = [operation = random() % 8](const Dim& x, const Dim& y) {
        const std::array results = {x + y,           x - y,     x * y,     floor_div(x, y),
                                    floor_div(x, 4), min(x, y), max(x, y), if_negative(x, y, x)};
        return results[operation];
      };
      const auto& [dim, value] = known.emplace_back(apply(a, b), apply(a_value, b_value));
      // Cancelling a common factor assumes that it is not zero.
      if (b_value == 0) break;
      ASSERT_EQ(dim.evaluate(point), value.value()) << to_string(dim);
      ASSERT_TRUE(dim.bounds().contains(value.value())) << to_string(dim);
      for (const Relation relation :
           {Relation::kEqual, Relation::kAtLeast, Relation::kMultiple, Relation::kBroadcast}) {
        const Condition condition{dim, relation, a};
        ASSERT_NE(decide(condition), !condition.holds(point)) << to_string(condition);
      }
    }
  }
}

}  // namespace
}  // namespace trueshape
