// The decoders that end models which read handwriting or speech. Their loss is in ctc_loss.cpp.
#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/nn/ctc.h"
#include "frontends/tensorflow/ops/ctc_loss.h"
#include "frontends/tensorflow/ops/families.h"

namespace trueshape::tensorflow {
namespace {

// Returns the labellings of one sequence, best first. It must return at least as many as the op
// outputs.
using Decoder = std::function<std::vector<ops::Labelling>(const ops::Steps&)>;
using Decoded = std::vector<std::vector<ops::Labelling>>;

Decoded decode_batch(const Decoder& decoder, const Tensor& input, const Tensor& lengths) {
  const std::vector<double> logits = load_all<double>(input);
  const int64_t classes = input.extent(2);
  Decoded decoded;
  for (int64_t sample = 0; sample < lengths.size(); ++sample) {
    const auto length = load<int64_t>(lengths, sample);
    if (length > input.extent(0)) {
      fail(Code::kIndexRange, "a sequence has the length {}, but there are only {} steps", length,
           input.extent(0));
    }
    ops::Steps steps;
    for (int64_t step = 0; step < length; ++step) {
      steps.push_back(
          std::span(logits).subspan((step * lengths.size() + sample) * classes, classes));
    }
    decoded.push_back(decoder(steps));
  }
  return decoded;
}

// Each path is a sparse tensor. All their indices come first, then values, shapes and the scores.
ops::Tensors as_outputs(const Decoded& decoded, int64_t paths, DType dtype) {
  const int64_t batch = std::ssize(decoded);
  ops::Tensors outputs(3 * paths);
  Tensor scores(dtype, {batch, paths});
  for (int64_t path = 0; path < paths; ++path) {
    ops::Indices places;
    ops::Indices labels;
    int64_t longest = 0;
    for (int64_t sample = 0; sample < batch; ++sample) {
      if (path >= std::ssize(decoded[sample]))
        fail(Code::kInvalidOp, "a sequence has fewer than {} labellings", paths);
      const ops::Labelling& found = decoded[sample][path];
      for (int64_t i = 0; i < std::ssize(found.labels); ++i)
        places.insert(places.end(), {sample, i});
      labels.insert(labels.end(), found.labels.begin(), found.labels.end());
      longest = std::max<int64_t>(longest, std::ssize(found.labels));
      store(scores, sample * paths + path, found.score);
    }
    outputs[path] = make_integers(DType::kInt64, {std::ssize(labels), 2}, places);
    outputs[paths + path] = ops::vector_of(labels);
    outputs[2 * paths + path] = ops::vector_of({batch, longest});
  }
  outputs.push_back(std::move(scores));
  return outputs;
}

Values decode_labellings(const OpCall& call, int64_t paths, const Decoder& decoder) {
  Graph& graph = call.graph();
  const Value logits = call[0];
  require_float(logits, "the logits");
  require_rank(logits, 3, "the logits");
  ops::require_indices(call[1], 1, "the lengths");
  graph.require_at_least(logits.dim(0), 1, "there must be at least one step");
  graph.require_at_least(logits.dim(2), 1, "there must be at least one class");
  const Dim batch =
      graph.require_equal(logits.dim(1), call[1].dim(0), "there are {0} sequences but {1} lengths");
  Types types(3 * paths, {DType::kInt64, Shape{2}});
  for (int64_t path = 0; path < paths; ++path) {
    const Dim count = graph.fresh_size();
    types[path].shape = {count, 2};
    types[paths + path].shape = Shape{count};
  }
  types.push_back({logits.dtype(), Shape{batch, paths}});
  Values outputs =
      ops::routine("DecodeCtc", {logits, call[1]}, std::move(types), [=](const ops::Tensors& in) {
        return as_outputs(decode_batch(decoder, in[0], in[1]), paths, in[0].dtype());
      });
  // Put the known batch size into each shape, so that an op that makes the labels dense can use it.
  for (Value& shape : std::span(outputs).subspan(2 * paths, paths)) {
    shape =
        ops::concat({ops::sizes(graph, {batch}, DType::kInt64), ops::narrow(shape, 0, 1, 1)}, 0);
  }
  return outputs;
}

Values decode_greedily(const OpCall& call) {
  const int64_t blank = call.integer("blank_index", -1);
  call.graph().require_at_least(call[0].dim(-1), blank < 0 ? -Dim(blank) : Dim(blank) + 1,
                                "there are {0} classes, but the blank needs {1}");
  return decode_labellings(
      call, 1, [blank, merges = call.flag("merge_repeated")](const ops::Steps& steps) {
        const int64_t classes = steps.empty() ? 0 : std::ssize(steps[0]);
        return std::vector{
            ops::decode_greedily(steps, blank < 0 ? blank + classes : blank, merges)};
      });
}

Values search_beam(const OpCall& call) {
  constexpr int64_t kWidest = 1 << 16;
  const int64_t width = call.integer("beam_width");
  const int64_t paths = call.integer("top_paths");
  if (paths < 1 || paths > width || width > kWidest)
    fail(Code::kInvalidOp, "a beam of {} cannot give {} paths", width, paths);
  return decode_labellings(
      call, paths, [width, merges = call.flag("merge_repeated", true)](const ops::Steps& steps) {
        return ops::search_beam(steps, width, merges);
      });
}

}  // namespace

void add_ctc_decoder_ops(OpTable& table) {
  table.add("CTCGreedyDecoder", decode_greedily);
  table.add("CTCBeamSearchDecoder", search_beam);
  table.add("CTCLoss", ctc_loss);
}

}  // namespace trueshape::tensorflow
