// Ops on each string of a tensor.
#include "core/base/base64.h"
#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/text/numerals.h"
#include "core/ops/text/text.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using ops::Tensors;
using ops::TextUnit;

TextUnit unit_of(const OpCall& call) {
  return static_cast<TextUnit>(choice_of(call, "unit", {"BYTE", "UTF8_CHAR"}));
}

TextUnit encoding_of(const OpCall& call) {
  return static_cast<TextUnit>(choice_of(call, "encoding", {"", "utf-8"}));
}

std::string constant_string(Value x, std::string_view role) {
  ops::require_type(x, DType::kString, role);
  return *require_constant(scalar_operand(x, role), role).data<std::string>();
}

// The Static ops have as an attribute what the others have as an operand.
std::string regex_part(const OpCall& call, std::string_view name, int operand) {
  return call.op().starts_with("Static")
             ? call.text(name)
             : constant_string(call[operand], fmt::format("the {}", name));
}

Value as_string(const OpCall& call) {
  const bool is_scientific = call.flag("scientific");
  const bool is_shortest = call.flag("shortest");
  if (is_scientific && is_shortest) {
    fail(Code::kInvalidOp, "`scientific` and `shortest` exclude each other");
  }
  const char notation = is_shortest ? 'g' : 'f';
  return ops::as_string(call[0], {call.text("fill", ""), call.integer("width", -1),
                                  call.integer("precision", -1), is_scientific ? 'e' : notation});
}

Value substring(const OpCall& call) {
  require_same_shape(call.graph(), call[1].shape(), call[2].shape());
  return ops::substring(call[0], call[1], call[2], unit_of(call));
}

// Scalar inputs are broadcast. All the other inputs must have the same shape.
Value join(const OpCall& call) {
  Shape shape = call[0].shape();
  for (const Value part : call.inputs()) {
    if (part.rank() == 0) continue;
    shape = shape.empty() ? part.shape() : require_same_shape(call.graph(), shape, part.shape());
  }
  Values parts;
  for (const Value part : call.inputs()) parts.push_back(ops::broadcast_to(part, shape));
  return ops::join_strings(ops::stack(std::move(parts), -1), call.text("separator", ""));
}

// The first of the axes is the one that runs fastest in the result.
Value reduce_join(const OpCall& call) {
  const Value x = call[0];
  const ops::Axes axes = ops::resolve_axes(constant_integers(call[1], "the axes"), x.rank());
  ops::Axes order;
  Shape kept;
  Shape with_ones;
  Dim count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_joined = std::ranges::find(axes, axis) != axes.end();
    with_ones.push_back(is_joined ? 1 : x.dim(axis));
    if (is_joined) {
      count = count * x.dim(axis);
    } else {
      order.push_back(axis);
      kept.push_back(x.dim(axis));
    }
  }
  order.insert(order.end(), axes.rbegin(), axes.rend());
  const Value rows = ops::reshape(ops::transpose(x, order), joined({kept, {count}}));
  const Value result = ops::join_strings(rows, call.text("separator", ""));
  return call.flag("keep_dims") ? ops::reshape(result, with_ones) : result;
}

// Takes the strings, the segment of each of their rows, and the result's shape.
Tensor join_segments(const std::string& separator, const Tensors& in) {
  Tensor result(DType::kString, load_all<int64_t>(in[2]));
  const int64_t width = in[1].size() == 0 ? 0 : in[0].size() / in[1].size();
  for (int64_t row = 0; row < in[1].size(); ++row) {
    const auto id = load<int64_t>(in[1], row);
    ops::require_index(id, result.extent(0));
    for (int64_t i = 0; i < width; ++i) {
      std::string& text = result.mutable_data<std::string>()[id * width + i];
      if (!text.empty()) text += separator;
      text += in[0].data<std::string>()[row * width + i];
    }
  }
  return result;
}

Value segment_join(const OpCall& call) {
  const Value x = call[0];
  const Value ids = call[1];
  ops::require_type(x, DType::kString, "the input");
  require_integer(ids, "the segment ids");
  require_min_rank(ids, 1, "the segment ids");
  require_min_rank(x, ids.rank(), "the input");
  require_same_shape(call.graph(), part_of(x.shape(), 0, ids.rank()), ids.shape());
  const Shape shape =
      joined({{size_operand(call[2], "the number of segments")}, part_of(x.shape(), ids.rank())});
  return ops::routine("JoinSegments", {x, ids, ops::sizes(call.graph(), shape, DType::kInt64)},
                      DType::kString, shape,
                      std::bind_front(join_segments, call.text("separator", "")));
}

Value keyed_hash(const OpCall& call) {
  const std::vector<int64_t> key = call.integers("key");
  if (key.size() != 2) fail(Code::kInvalidOp, "the key must have 2 numbers, not {}", key.size());
  return ops::keyed_hash_bucket(call[0], call.integer("num_buckets"),
                                {static_cast<uint64_t>(key[0]), static_cast<uint64_t>(key[1])});
}

Value to_base64(const OpCall& call) {
  return ops::map_strings("EncodeBase64", call[0],
                          [pads = call.flag("pad")](const std::string& bytes) {
                            std::string text = encode_base64(bytes);
                            std::ranges::replace(text, '+', '-');
                            std::ranges::replace(text, '/', '_');
                            if (!pads) std::erase(text, '=');
                            return text;
                          });
}

Value from_base64(const OpCall& call) {
  return ops::map_strings("DecodeBase64", call[0], [](const std::string& text) {
    std::optional<std::string> bytes = decode_base64(text);
    if (!bytes || text.find_first_of("+/") != std::string::npos) {
      fail(Code::kInvalidOp, "`{:.40}` is not web-safe base64, which has - and _ for + and /",
           text);
    }
    return *std::move(bytes);
  });
}

// Reads each string as `length` bytes, truncated or padded with zeros.
Tensor numbers_in(const Tensor& strings, int64_t length, DType dtype, bool is_little_endian) {
  const auto width = static_cast<int64_t>(size_of(dtype));
  if (length % width != 0)
    fail(Code::kShapeMismatch, "{} bytes are no whole number of {}", length, dtype);
  Extents extents = strings.extents();
  extents.push_back(length / width);
  Tensor result(dtype, extents);
  const std::span bytes(result.mutable_data<char>(), result.byte_size());
  for (int64_t i = 0; i < strings.size(); ++i) {
    strings.data<std::string>()[i].copy(bytes.data() + i * length, length);
  }
  if (dtype == DType::kBool) std::ranges::replace_if(bytes, std::identity(), 1);
  const int64_t word = dtype == DType::kComplex64 ? width / 2 : width;
  for (int64_t at = 0; !is_little_endian && at < std::ssize(bytes); at += word) {
    std::ranges::reverse(bytes.subspan(at, word));
  }
  return result;
}

int64_t common_length(const Tensor& strings) {
  const size_t length = strings.size() == 0 ? 0 : strings.data<std::string>()->size();
  for (const std::string& text : strings.values<std::string>()) {
    if (text.size() == length) continue;
    fail(Code::kShapeMismatch, "the strings must have one length, not {} and {}", length,
         text.size());
  }
  return static_cast<int64_t>(length);
}

Value decode_raw(const OpCall& call) {
  Graph& graph = call.graph();
  ops::require_type(call[0], DType::kString, "the input");
  const DType dtype = call.dtype("out_type");
  if (!is_plain(dtype)) fail(Code::kInvalidOp, "cannot read bytes as {}", dtype);
  Values inputs = {call[0]};
  Shape shape = call[0].shape();
  if (call.op() == "DecodePaddedRaw") {
    const Dim length = size_operand(call[1], "the length");
    graph.require_at_least(length, 1, "the length cannot be {0}");
    shape.push_back(graph.require_multiple(length, static_cast<int64_t>(size_of(dtype)),
                                           "{0} bytes do not make numbers of {1} bytes each"));
    inputs.push_back(call[1]);
  } else {
    shape.push_back(graph.fresh_size());
  }
  return ops::routine("DecodeRaw", inputs, dtype, shape,
                      [=, is_little = call.flag("little_endian", true)](const Tensors& in) {
                        const int64_t length =
                            in.size() > 1 ? load<int64_t>(in[1]) : common_length(in[0]);
                        return numbers_in(in[0], length, dtype, is_little);
                      });
}

}  // namespace

void add_string_ops(OpTable& table) {
  table.add("AsString", as_string);
  table.add("StringToNumber", [](const OpCall& call) {
    return ops::parse_numbers(call[0], call.dtype("out_type", DType::kFloat32));
  });
  table.add("StringLower",
            [](const OpCall& call) { return ops::lower_case(call[0], encoding_of(call)); });
  table.add("StringUpper",
            [](const OpCall& call) { return ops::upper_case(call[0], encoding_of(call)); });
  table.add("StringStrip", [](const OpCall& call) { return ops::strip(call[0]); });
  table.add("StringLength",
            [](const OpCall& call) { return ops::string_length(call[0], unit_of(call)); });
  table.add("Substr", substring);
  table.add("StringJoin", join);
  table.add("ReduceJoin", reduce_join);
  table.add("UnsortedSegmentJoin", segment_join);
  table.add("StaticRegexReplace RegexReplace", [](const OpCall& call) {
    return ops::regex_replace(call[0], regex_part(call, "pattern", 1),
                              regex_part(call, "rewrite", 2), call.flag("replace_global", true));
  });
  table.add("StaticRegexFullMatch RegexFullMatch", [](const OpCall& call) {
    return ops::regex_full_match(call[0], regex_part(call, "pattern", 1));
  });
  table.add("StringToHashBucket", [](const OpCall& call) {
    return ops::hash_bucket(call[0], call.integer("num_buckets"), ops::murmur_hash);
  });
  table.add("StringToHashBucketFast", [](const OpCall& call) {
    return ops::hash_bucket(call[0], call.integer("num_buckets"));
  });
  table.add("StringToHashBucketStrong", keyed_hash);
  table.add("EncodeBase64", to_base64);
  table.add("DecodeBase64", from_base64);
  table.add("DecodeRaw DecodePaddedRaw", decode_raw);
}

}  // namespace trueshape::tensorflow
