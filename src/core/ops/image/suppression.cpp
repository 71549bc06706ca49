// All arithmetic is float32, as TensorFlow's is: its rounding decides which boxes stay.
#include "core/ops/image/suppression.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <ranges>

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"
#include "core/ops/tasks.h"

namespace trueshape::ops {
namespace {

constexpr int kCorners = 4;

struct Box {
  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  float top;
  float left;
  float bottom;
  float right;
  float area;
};

float intersection_over_union(const Box& a, const Box& b) {
  const float height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top);
  const float width = std::min(a.right, b.right) - std::max(a.left, b.left);
  if (height <= 0 || width <= 0 || a.area <= 0 || b.area <= 0) return 0;
  return height * width / (a.area + b.area - height * width);
}

float scalar_of(const Tensor& x) { return static_cast<float>(load<double>(x)); }

float overlap_threshold(const Tensor& x) {
  const float threshold = scalar_of(x);
  const bool is_fraction = threshold >= 0 && threshold <= 1;
  if (!is_fraction) fail(Code::kInvalidOp, "the IoU threshold {} is not in [0, 1]", threshold);
  return threshold;
}

struct Candidate {
  float score = 0;
  int32_t index = 0;
  // How many of the kept boxes have already had their effect on the score.
  int32_t compared = 0;
};

struct Rule {
  int64_t count = 0;
  float overlap = 0;
  float score = 0;
  float sigma = 0;
};

// Returns the score of `box` after suppression by the boxes kept since it was last examined.
// Similar boxes have similar scores, so the most recently kept are compared first.
template <class Overlap>
float remaining_score(const Candidate& box, std::span<const Candidate> kept, const Rule& rule,
                      const Overlap& overlap_with_kept) {
  float score = box.score;
  for (int64_t i = std::ssize(kept) - 1; i >= box.compared && score > rule.score; --i) {
    const float overlap = overlap_with_kept(box.index, kept[i].index);
    if (rule.sigma > 0) {
      score *= std::exp(-0.5F / rule.sigma * overlap * overlap);
    } else if (overlap > rule.overlap) {
      return rule.score;
    }
  }
  return score;
}

// A heap orders only as many boxes as it takes to find enough.
template <class Overlap>
Tensors select_greedily(std::span<const float> scores, const Rule& rule, const Overlap& overlap) {
  const auto is_worse = [](const Candidate& a, const Candidate& b) {
    return a.score < b.score || (a.score == b.score && a.index > b.index);
  };
  std::vector<Candidate> eligible;
  for (int32_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > rule.score) eligible.push_back({scores[i], i});
  }
  std::priority_queue waiting(is_worse, std::move(eligible));
  std::vector<Candidate> kept;
  while (std::ssize(kept) < rule.count && !waiting.empty()) {
    const Candidate best = waiting.top();
    waiting.pop();
    const float score = remaining_score(best, kept, rule, overlap);
    if (score == best.score) {
      kept.push_back(best);
    } else if (score > rule.score) {
      waiting.push({score, best.index, static_cast<int32_t>(kept.size())});
    }
  }
  Tensors result = {Tensor(DType::kInt32, {std::ssize(kept)}),
                    Tensor(DType::kFloat32, {std::ssize(kept)})};
  std::ranges::transform(kept, result[0].mutable_data<int32_t>(), &Candidate::index);
  std::ranges::transform(kept, result[1].mutable_data<float>(), &Candidate::score);
  return result;
}

Tensors select_boxes(const Tensors& in) {
  const Rule rule = {load<int64_t>(in[2]), overlap_threshold(in[3]), scalar_of(in[4]),
                     scalar_of(in[5])};
  const bool is_valid = rule.sigma >= 0;
  if (!is_valid) fail(Code::kInvalidOp, "the sigma of soft suppression cannot be {}", rule.sigma);
  const auto* corners = in[0].data<float>();
  return select_greedily(in[1].values<float>(), rule, [=](int64_t a, int64_t b) {
    return intersection_over_union(Box(corners + a * kCorners), Box(corners + b * kCorners));
  });
}

Tensors select_by_overlaps(const Tensors& in) {
  const Rule rule = {load<int64_t>(in[2]), scalar_of(in[3]), scalar_of(in[4])};
  return select_greedily(in[1].values<float>(), rule, [&](int64_t a, int64_t b) {
    return in[0].data<float>()[a * in[0].extent(1) + b];
  });
}

Value as_float32(Value x, int rank, std::string_view role) {
  require_rank(x, rank, role);
  require_float(x, role);
  return cast(x, DType::kFloat32);
}

SelectedBoxes add_suppression(Value geometry, Value scores, const SuppressionLimits& limits,
                              Value sigma, const Routine::Body& body) {
  Graph& graph = scores.graph();
  const Values inputs = {as_float32(geometry, 2, "the boxes"),
                         as_float32(scores, 1, "the scores"),
                         size_scalar(graph, limits.count, DType::kInt64),
                         as_float32(limits.overlap, 0, "the IoU threshold"),
                         as_float32(limits.score, 0, "the score threshold"),
                         as_float32(sigma, 0, "the sigma")};
  const Dim boxes =
      graph.require_equal(geometry.dim(0), scores.dim(0), "there are {0} boxes, but {1} scores");
  const Shape kept = {graph.fresh_size({0, min(boxes, limits.count).bounds().high})};
  const Values out =
      routine("Suppress", inputs, {{DType::kInt32, kept}, {DType::kFloat32, kept}}, body);
  return {out[0], cast(out[1], scores.dtype())};
}

// A slot in an image's list of results. A slot that no box fills ranks as a score of -1.
struct Detection {
  float score = -1;
  int32_t label = -1;
  const float* corners = nullptr;
};

// TensorFlow orders by score alone here. Ties are broken as in TensorFlow, because the same
// standard heap and sort are given the same sequence.
void detect_class(const Tensor& boxes, const Tensor& scores, int64_t image, int32_t label,
                  const Rule& rule, Detection* places) {
  const int64_t count = scores.extent(1);
  const auto is_worse = [](const Candidate& a, const Candidate& b) { return a.score < b.score; };
  std::priority_queue<Candidate, std::vector<Candidate>, decltype(is_worse)> waiting(is_worse);
  for (int32_t i = 0; i < count; ++i) {
    const float score = scores.data<float>()[(image * count + i) * scores.extent(2) + label];
    if (score > rule.score) waiting.push({score, i});
  }
  const int64_t variants = boxes.extent(2);
  std::vector<Box> kept;
  for (; std::ssize(kept) < rule.count && !waiting.empty(); waiting.pop()) {
    const int64_t row = (image * count + waiting.top().index) * variants + label % variants;
    const float* corners = boxes.data<float>() + row * kCorners;
    const Box box(corners);
    const auto hides = [&](const Box& other) {
      return intersection_over_union(box, other) > rule.overlap;
    };
    if (std::ranges::any_of(std::views::reverse(kept), hides)) continue;
    places[kept.size()] = {waiting.top().score, label, corners};
    kept.push_back(box);
  }
}

void write_best(std::span<Detection> places, int64_t image, const Evaluation& call) {
  std::ranges::sort(places, std::greater(), &Detection::score);
  const int64_t total = call.output(1).extent(1);
  const int64_t found = std::min<int64_t>(
      total, std::ranges::count_if(places, [](const Detection& at) { return at.label >= 0; }));
  for (int64_t i = 0; i < found; ++i) {
    const int64_t row = image * total + i;
    if (places[i].corners != nullptr) {
      std::copy_n(places[i].corners, kCorners,
                  call.output(0).mutable_data<float>() + row * kCorners);
    }
    call.output(1).mutable_data<float>()[row] = places[i].score;
    call.output(2).mutable_data<float>()[row] = static_cast<float>(places[i].label);
  }
  store(call.output(3), image, found);
}

}  // namespace

std::string SuppressByClass::settings() const {
  return fmt::format("per_class={}, total={}", per_class, total);
}

Types SuppressByClass::infer(Graph& graph, Inputs in) const {
  const Value boxes = in[0];
  const Value scores = in[1];
  const Dim batch = graph.require_equal(boxes.dim(0), scores.dim(0),
                                        "there are boxes for {0} images, but scores for {1}");
  graph.require_equal(boxes.dim(1), scores.dim(1), "there are {0} boxes, but scores for {1}");
  graph.require({boxes.dim(2), Condition::Relation::kBroadcastsTo, scores.dim(2)},
                "there are boxes for {0} classes, but scores for {1}");
  graph.require_equal(boxes.dim(3), kCorners, "a box has {1} coordinates, not {0}");
  return {{DType::kFloat32, Shape{batch, total, kCorners}},
          {DType::kFloat32, Shape{batch, total}},
          {DType::kFloat32, Shape{batch, total}},
          {DType::kInt32, Shape{batch}}};
}

void SuppressByClass::evaluate(Evaluation& call) const {
  const Tensor& scores = call.input(1);
  const Rule rule = {std::min(call.resolve(per_class), scores.extent(1)),
                     overlap_threshold(call.input(2)), scalar_of(call.input(3))};
  const int64_t classes = scores.extent(2);
  std::vector<Detection> places(scores.extent(0) * classes * rule.count);
  for_each_task(call, scores.extent(0) * classes, [&](int64_t task) {
    detect_class(call.input(0), scores, task / classes, static_cast<int32_t>(task % classes), rule,
                 places.data() + task * rule.count);
  });
  for (int i = 0; i < call.output_count(); ++i) clear_elements(call.output(i));
  const int64_t per_image = classes * rule.count;
  for (int64_t image = 0; image < scores.extent(0); ++image) {
    write_best(std::span(places).subspan(image * per_image, per_image), image, call);
  }
}

SelectedBoxes suppress(Value boxes, Value scores, const SuppressionLimits& limits, Value sigma) {
  require_rank(boxes, 2, "the boxes");
  boxes.graph().require_equal(boxes.dim(1), kCorners, "a box has {1} coordinates, not {0}");
  return add_suppression(boxes, scores, limits, sigma, select_boxes);
}

SelectedBoxes suppress_by_overlaps(Value overlaps, Value scores, const SuppressionLimits& limits) {
  require_rank(overlaps, 2, "the overlaps");
  overlaps.graph().require_equal(overlaps.dim(0), overlaps.dim(1),
                                 "the overlaps must be square, not {0} by {1}");
  return add_suppression(overlaps, scores, limits, scalar_like(scores, 0), select_by_overlaps);
}

Values suppress_by_class(Value boxes, Value scores, const SuppressionLimits& per_class,
                         const Dim& total) {
  const Values inputs = {as_float32(boxes, 4, "the boxes"), as_float32(scores, 3, "the scores"),
                         as_float32(per_class.overlap, 0, "the IoU threshold"),
                         as_float32(per_class.score, 0, "the score threshold")};
  return boxes.graph().add(SuppressByClass(per_class.count, total), inputs).outputs();
}

}  // namespace trueshape::ops
