#include "frontends/keras/layers/vocabulary.h"

#include <algorithm>
#include <numeric>

#include "core/base/elements.h"
#include "core/base/from_chars.h"
#include "frontends/keras/binding.h"
#include "frontends/keras/layers/categories.h"
#include "frontends/keras/literals.h"

namespace trueshape::keras {
namespace {

Json token_of(std::string_view line, DType dtype) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (dtype == DType::kString) return line;
  int64_t number = 0;
  const auto [end, error] = from_chars(line.data(), line.data() + line.size(), number);
  if (error != std::errc() || end != line.data() + line.size()) {
    fail(Code::kBadFile, "its vocabulary holds `{}`, which is no integer", line.substr(0, 40));
  }
  return number;
}

Json::Array read_asset(const LayerCall& call, DType dtype) {
  const std::string path =
      canonical_path(fmt::format("assets/{}/vocabulary.txt", call.layer().path));
  for (const Attachment& attachment : call.document().attachments) {
    if (canonical_path(attachment.path) != path) continue;
    Json::Array tokens;
    for (std::string_view rest = attachment.contents.view(); !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n'));
      tokens.push_back(token_of(line, dtype));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    return tokens;
  }
  throw Error({
      .code = Code::kWeightMissing,
      .message = fmt::format("{} holds no vocabulary for it", call.document().file_name),
      .help = "give the layer its vocabulary as a list, or save the adapted model as .keras",
  });
}

}  // namespace

Vocabulary::Vocabulary(const LayerCall& call, DType dtype, Json mask, Json unknown)
    : mask_token(std::move(mask)),
      unknown_token(std::move(unknown)),
      first_unknown_id(!mask_token.is_null() && output_mode_of(call) == "int" ? 1 : 0) {
  constexpr int64_t kMostUnknownIds = int64_t{1} << 32;
  call.config.ignore({"vocabulary_size", "has_input_vocabulary", "max_tokens", "idf_weights"});
  const int64_t unknown_ids = call.config.integer("num_oov_indices", 1);
  if (unknown_ids < 0 || unknown_ids > kMostUnknownIds) call.config.reject("num_oov_indices");
  first_token_id = first_unknown_id + unknown_ids;

  // A path in place of the list refers to the machine that saved the model, and is never opened.
  const Json& listed = call.config["vocabulary"];
  Json::Array all = listed.is_array() ? listed.as_array() : read_asset(call, dtype);
  bool lists_special = std::ssize(all) >= first_token_id;
  for (int64_t id = 0; lists_special && id < first_token_id; ++id) {
    lists_special = all[id] == (id < first_unknown_id ? mask_token : unknown_token);
  }
  if (lists_special) all.erase(all.begin(), all.begin() + first_token_id);
  if (all.empty()) {
    fail(Code::kWeightMissing, "its vocabulary is empty: it was saved before `adapt` was called");
  }
  tokens = literal(call, std::move(all));
  if (tokens.rank() != 1 || tokens.dtype() != dtype) call.config.reject("vocabulary");
}

Tensor Vocabulary::idf_weights(const LayerCall& call, int64_t depth) const {
  for (const size_t place : call.layer().extra_weights) {
    const StoredWeight& weight = call.document().weights[place];
    if (weight.name.ends_with("idf_weights") && weight.tensor.extents() == Extents{depth}) {
      return weight.tensor.read();
    }
  }
  if (!call.config.has("idf_weights")) {
    fail(Code::kWeightMissing, "{} holds no idf_weights for it", call.document().file_name);
  }
  // Unknown tokens get the mean weight, unless they were listed.
  std::vector<double> weights = load_all<double>(literal(call, call.config["idf_weights"]));
  if (std::ssize(weights) == tokens.size()) {
    const double mean =
        std::reduce(weights.begin(), weights.end()) / static_cast<double>(weights.size());
    weights.insert(weights.begin(), first_token_id, mean);
  }
  if (std::ssize(weights) != size()) call.config.reject("idf_weights");
  Tensor padded(DType::kFloat32, {depth});
  for (int64_t id = 0; id < std::min(size(), depth); ++id) store(padded, id, weights[id]);
  return padded;
}

}  // namespace trueshape::keras
