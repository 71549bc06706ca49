// StringLookup, IntegerLookup and TextVectorization.
#include "core/ops/array/lookup.h"

#include <numeric>

#include "core/base/elements.h"
#include "core/ops/control/assertion.h"
#include "core/ops/routine.h"
#include "core/ops/text/text.h"
#include "core/ops/text/tokens.h"
#include "frontends/keras/declarations.h"
#include "frontends/keras/layers/categories.h"
#include "frontends/keras/layers/common.h"
#include "frontends/keras/layers/vocabulary.h"
#include "frontends/keras/literals.h"

namespace trueshape::keras {
namespace {

Value token(const LayerCall& call, const Vocabulary& vocabulary, const Json& json) {
  return tensor_of(call, {.constant = json}, vocabulary.tokens.dtype());
}

Tensor token_ids(const Vocabulary& vocabulary) {
  Tensor ids(DType::kInt64, vocabulary.tokens.extents());
  std::iota(ids.mutable_data<int64_t>(), ids.mutable_data<int64_t>() + ids.size(),
            vocabulary.first_token_id);
  return ids;
}

Value tokens_of(const LayerCall& call, const Vocabulary& vocabulary, Value ids) {
  ids = ops::cast(ids, DType::kInt64);
  const auto table = std::make_shared<ops::LookupTable>(token_ids(vocabulary), vocabulary.tokens);
  const Value tokens = ops::lookup(table, ids, token(call, vocabulary, vocabulary.unknown_token));
  if (vocabulary.mask_token.is_null()) return tokens;
  return ops::select(ops::equal(ids, 0), token(call, vocabulary, vocabulary.mask_token), tokens);
}

// How many categories the ids are encoded as.
int64_t depth_of(const LayerCall& call, const Vocabulary& vocabulary) {
  return call.config.flag("pad_to_max_tokens") ? call.config.size("max_tokens") : vocabulary.size();
}

// Outside "int" mode, the mask token gets an out-of-range id, so that it is not counted.
Value ids_of(const LayerCall& call, const Vocabulary& vocabulary, Value keys) {
  const auto id = [&](int64_t value) {
    return ops::size_scalar(call.graph(), value, DType::kInt64);
  };
  const int64_t unknown_ids = vocabulary.first_token_id - vocabulary.first_unknown_id;
  const bool hashes =
      call.config.text("oov_method", "floormod") == "farmhash" || keys.dtype() == DType::kString;
  call.config.ignore({"salt"});
  const auto table = std::make_shared<ops::LookupTable>(vocabulary.tokens, token_ids(vocabulary));
  Value ids = ops::lookup(table, keys, id(unknown_ids == 1 ? vocabulary.first_unknown_id : -1));
  if (!vocabulary.mask_token.is_null()) {
    ids = ops::select(ops::equal(keys, token(call, vocabulary, vocabulary.mask_token)),
                      id(output_mode_of(call) == "int" ? 0 : depth_of(call, vocabulary)), ids);
  }
  if (unknown_ids == 1) return ids;
  const Value is_known = ops::greater_equal(ids, 0);
  if (unknown_ids == 0) {
    ops::assert_that(
        ops::reduce(ops::Reduce::Function::kAll, is_known, ops::all_axes(ids)),
        {tensor_of(call, {.constant = "with num_oov_indices=0, the vocabulary must hold"}), keys});
    return ids;
  }
  const Value bucket = hashes
                           ? salted_hash(call, keys, unknown_ids)
                           : ops::binary(ops::Binary::Function::kFloorMod, keys, id(unknown_ids));
  return ops::select(is_known, ids, bucket + id(vocabulary.first_unknown_id));
}

Value encode(const LayerCall& call, const Vocabulary& vocabulary, Value ids) {
  const int64_t depth = depth_of(call, vocabulary);
  const std::string mode = output_mode_of(call);
  if (mode == "tf_idf") {
    const Value weights = ops::constant(call.graph(), vocabulary.idf_weights(call, depth));
    return encode_categories(call, ids, depth, weights.dtype()) * weights;
  }
  // Keras 2's TextVectorization declares the dtype of its input.
  const DType declared = call.is_keras3() ? DType::kInt64 : compute_dtype(call.layer());
  if (declared != DType::kString) return encode_categories(call, ids, depth, declared);
  return encode_categories(call, ids, depth, mode == "int" ? DType::kInt64 : DType::kFloat32);
}

void require_utf8(const LayerCall& call) {
  const std::string encoding = call.config.text("encoding", "utf-8");
  if (encoding != "utf-8" && encoding != "utf8") call.config.reject("encoding");
}

template <DType kTokens>
Value index_lookup(const LayerCall& call) {
  require_utf8(call);
  call.config.ignore({"vocabulary_dtype", "oov_method"});
  const Vocabulary vocabulary(call, kTokens, call.config["mask_token"], call.config["oov_token"]);
  Value x = call.raw_input();
  if (call.config.flag("invert")) return tokens_of(call, vocabulary, x);
  if (kTokens != DType::kString && x.dtype() != DType::kString) x = ops::cast(x, kTokens);
  ops::require_type(x, kTokens, "the input");
  return encode(call, vocabulary, ids_of(call, vocabulary, x));
}

// A function in place of a name is Python code.
std::string option(const LayerCall& call, std::string_view key) {
  if (call.config[key].is_object()) {
    fail_unsupported(fmt::format("its `{}` is Python code, which Trueshape never runs", key));
  }
  return call.config.text(key, "");
}

Value standardized(const LayerCall& call, Value text) {
  const std::string how = option(call, "standardize");
  const bool both = how == "lower_and_strip_punctuation";
  if (!both && !how.empty() && how != "lower" && how != "strip_punctuation") {
    call.config.reject("standardize");
  }
  if (both || how == "lower") text = ops::lower_case(text);
  return both || how == "strip_punctuation" ? ops::regex_replace(text, "[[:punct:]]", "") : text;
}

ops::Ragged split(const LayerCall& call, Value text) {
  const std::string how = option(call, "split");
  if (how == "whitespace") return ops::split_strings(text, ops::zero(call.graph(), DType::kString));
  if (how == "character") return ops::split_characters(text);
  if (!how.empty()) call.config.reject("split");
  // The last axis holds tokens already.
  require_min_rank(text, 1, "the input");
  const Dim rows = product(std::span(text.shape()).first(text.rank() - 1));
  return {ops::reshape(text, {-1}),
          ops::iota(call.graph(), rows + 1, DType::kInt64) *
              ops::size_scalar(call.graph(), text.dim(-1), DType::kInt64)};
}

ops::Ragged with_ngrams(const LayerCall& call, const ops::Ragged& tokens) {
  constexpr int64_t kLongest = 1000;
  if (!call.config.has("ngrams")) return tokens;
  std::vector<int64_t> widths = call.config.integers("ngrams");
  if (!call.config["ngrams"].is_array()) {
    if (widths.front() > kLongest) call.config.reject("ngrams");
    widths = ops::axis_range(1, call.config.size("ngrams") + 1);
  }
  return ops::ngrams(tokens, {.widths = widths});
}

Value text_vectorization(const LayerCall& call) {
  require_utf8(call);
  const bool gives_ids = output_mode_of(call) == "int";
  const Vocabulary vocabulary(call, DType::kString, "", "[UNK]");
  const Value text = call.raw_input();
  ops::require_type(text, DType::kString, "the input");
  Shape shape = text.shape();
  const bool splits = call.config.has("split");
  if (splits && shape.size() > 1) {
    call.graph().require_equal(shape.back(), 1, "it takes {1} text of each sample, not {0}");
  }
  const ops::Ragged tokens = with_ngrams(call, split(call, standardized(call, text)));
  if (!splits || shape.size() > 1) shape.pop_back();

  std::optional<Dim> width;
  if (!splits && !call.config.has("ngrams")) width = text.dim(-1);
  if (call.config.has("output_sequence_length")) width = call.config.size("output_sequence_length");
  const int64_t filler = gives_ids ? 0 : depth_of(call, vocabulary);
  const Value ids = ops::to_dense({ids_of(call, vocabulary, tokens.values), tokens.splits},
                                  ops::size_scalar(call.graph(), filler, DType::kInt64), width);
  shape.push_back(ids.dim(1));
  return encode(call, vocabulary, ops::reshape(ids, shape));
}

constexpr UnsupportedSettings kNoOovMethodInKeras2 = {Generation::kKeras2, "oov_method",
                                                      R"("floormod")"};

}  // namespace

LayerDefinitions lookup_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "IntegerLookup",
       .expand = index_lookup<DType::kInt64>,
       .versions = {.lacked = {kNoOovMethodInKeras2}}},
      {.names = "StringLookup",
       .expand = index_lookup<DType::kString>,
       .versions = {.lacked = {kNoOovMethodInKeras2}}},
      {.names = "TextVectorization", .expand = text_vectorization},
  };
  return kLayers;
}

}  // namespace trueshape::keras
