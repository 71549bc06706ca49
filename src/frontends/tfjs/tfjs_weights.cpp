#include "frontends/tfjs/tfjs_weights.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cmath>
#include <optional>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/base/memory_limit.h"
#include "core/base/model_files.h"
#include "core/base/output_file.h"
#include "core/base/tensor_access.h"
#include "frontends/tfjs/quantization.h"

namespace trueshape {
namespace {

// A file's name without its folder, its case, its extension and a browser's " (1)".
std::string bare_name(const std::string& name) {
  std::string bare = std::filesystem::path(name).stem().string();
  if (bare.ends_with(')')) bare.erase(std::min(bare.rfind('('), bare.size()));
  if (bare.ends_with(' ')) bare.pop_back();
  std::ranges::transform(bare, bare.begin(), [](unsigned char c) { return std::tolower(c); });
  return bare;
}

// Finds a missing shard that a browser or a server has renamed, if exactly one file matches.
std::optional<std::string> find_renamed(const Folder& folder, const std::string& name) {
  std::vector<std::string> files = folder.list().files;
  std::erase_if(files, [wanted = bare_name(name)](const std::string& file) {
    return file.ends_with(".json") || bare_name(file) != wanted;
  });
  return files.size() == 1 ? std::optional(files.front()) : std::nullopt;
}

[[noreturn]] void fail_without_shard(const Folder& folder, const std::string& name) {
  const std::string path = path_within(folder.path(), name).string();
  throw Error({.message = fmt::format("{} is missing, and holds some of the weights", path),
               .cause = path,
               .help = "fetch it too; if it was renamed, give it back the name in the manifest"});
}

// The files of one group, as one run of bytes.
class Shards {
 public:
  Shards(const Json& paths, const Folder& folder) {
    for (const Json& path : paths.as_array()) {
      const std::string& name = path.as_string();
      const std::optional<std::string> found = folder.has(name) ? name : find_renamed(folder, name);
      if (!found) fail_without_shard(folder, name);
      if (found != name) renamed_ = name;
      files_.push_back(folder.open(*found));
      starts_.push_back(size_);
      size_ += static_cast<int64_t>(files_.back().size());
    }
  }

  int64_t size() const { return size_; }
  // The manifest's name for a shard that was found under another name, if there is such a shard.
  const std::optional<std::string>& renamed() const { return renamed_; }

  // The bytes are copied only if they span several files.
  Bytes slice(int64_t offset, int64_t length) const {
    require(checked_add(offset, length));
    if (length == 0) return {};
    size_t index = std::ranges::upper_bound(starts_, offset) - starts_.begin() - 1;
    const Bytes first = files_[index].slice(offset - starts_[index]);
    if (length <= first.size()) return first.slice(0, length);
    require_memory(length);  // a manifest may list one file many times
    std::string joined(first.view());
    while (joined.size() < length)
      joined += files_[++index].view().substr(0, length - joined.size());
    return Bytes(std::string(first.file_name()), std::move(joined));
  }

  void require(int64_t needed) const {
    if (needed <= size_) return;
    if (files_.empty()) fail(Code::kBadFile, "the weight manifest names no files");
    reject_stand_ins();
    const Bytes& file = short_file(needed - size_);
    file.fail("cut short: it has {} bytes, and the weights need {} more", file.size(),
              needed - size_);
  }

  void reject_stand_ins() const { std::ranges::for_each(files_, reject_failed_download); }

 private:
  // Guesses which shard is truncated. The manifest gives no sizes, but writers give all the shards
  // except the last the same round size.
  const Bytes& short_file(int64_t missing) const {
    const size_t largest = std::ranges::max(files_, {}, &Bytes::size).size();
    for (const Bytes& file : std::span(files_).first(files_.size() - 1)) {
      const bool round_if_whole = !std::has_single_bit(file.size()) &&
                                  std::has_single_bit(file.size() + static_cast<size_t>(missing));
      if (file.size() < largest || (files_.size() == 2 && round_if_whole)) return file;
    }
    return files_.back();
  }

  std::vector<Bytes> files_;
  std::vector<int64_t> starts_;
  int64_t size_ = 0;
  std::optional<std::string> renamed_;
};

// One entry of the manifest.
struct Spec {
  explicit Spec(const Json& entry) : name(entry.at("name").as_string()) {
    for (const Json& extent : entry.at("shape").as_array()) extents.push_back(extent.as_integer());
    dtype = stored = dtype_named(entry.at("dtype"));
    const Json& quantization = entry["quantization"];
    if (quantization.is_null()) return;
    stored = dtype_named(quantization.at("dtype"));
    if (!is_float(dtype) && !is_integer(dtype)) reject("is quantised, but holds no numbers");
    if (stored == DType::kFloat16) return;
    if (stored != DType::kUInt8 && stored != DType::kUInt16) reject("has an unknown quantisation");
    scale = quantization.at("scale").as_number();
    min = quantization.at("min").as_number();
  }

  DType dtype_named(const Json& text) const {
    const std::optional<DType> parsed = parse_dtype(text.as_string());
    if (!parsed || *parsed > DType::kString) reject("has the unknown type " + text.dump());
    return *parsed;
  }
  [[noreturn]] void reject(std::string_view fault) const {
    fail_with_cause(name, Code::kBadFile, "the weight `{}` {}", name, fault);
  }

  std::string name;
  Extents extents;
  DType dtype = DType::kUnknown;
  DType stored = DType::kUnknown;
  std::optional<double> scale;
  double min = 0;
};

template <class Quantum>
Tensor dequantize(const Tensor& codes, const Spec& spec) {
  Tensor values = TensorAccess::uninitialized(spec.dtype, spec.extents);
  const auto decode = [scale = *spec.scale, min = spec.min](Quantum q) { return q * scale + min; };
  if (spec.dtype == DType::kFloat32) {
    std::ranges::transform(codes.values<Quantum>(), values.mutable_data<float>(), decode);
    return values;
  }
  for (int64_t i = 0; i < values.size(); ++i) {
    const double value = decode(codes.data<Quantum>()[i]);
    store<double>(values, i, is_integer(spec.dtype) ? std::floor(value + 0.5) : value);
  }
  return values;
}

Tensor decode(const Spec& spec, const Bytes& bytes) {
  const Tensor stored = StoredTensor(spec.stored, spec.extents, bytes).read();
  if (!spec.scale) return stored.cast(spec.dtype);
  return spec.stored == DType::kUInt8 ? dequantize<uint8_t>(stored, spec)
                                      : dequantize<uint16_t>(stored, spec);
}

// Strings are read at once, because what follows them starts where they end.
Tensor read_strings(const Shards& shards, const Extents& extents, int64_t& offset) {
  std::vector<std::string> strings;
  for (int64_t left = element_count(extents); left > 0; --left) {
    const auto length = ByteReader(shards.slice(offset, 4)).read<uint32_t>();
    strings.emplace_back(shards.slice(offset + 4, length).view());
    offset += int64_t{4} + length;
  }
  return make_strings(extents, std::move(strings));
}

void read_manifest_group(const Json& group, const Folder& folder,
                         std::vector<TfjsWeight>& weights) {
  const auto shards = std::make_shared<const Shards>(group.at("paths"), folder);
  int64_t offset = 0;
  for (const Json& entry : group.at("weights").as_array()) {
    const Spec spec(entry);
    if (spec.dtype == DType::kString) {
      weights.push_back({spec.name, StoredTensor(read_strings(*shards, spec.extents, offset))});
      continue;
    }
    const int64_t length =
        checked_multiply(element_count(spec.extents), static_cast<int64_t>(size_of(spec.stored)));
    const auto read = [=] { return decode(spec, shards->slice(offset, length)); };
    weights.push_back({spec.name, StoredTensor(spec.dtype, spec.extents, read)});
    offset = checked_add(offset, length);
  }
  // A similar name is not enough: a renamed shard is accepted only if the total size matches
  // exactly.
  if (shards->renamed() && offset != shards->size()) fail_without_shard(folder, *shards->renamed());
  shards->require(offset);
  // TensorFlow.js ignores extra bytes. But a web page that was downloaded in place of a shard can
  // be longer than the weights, so check for that.
  if (offset < shards->size()) shards->reject_stand_ins();
}

// TensorFlow.js has only one float type and one integer type.
DType narrowed(DType dtype) {
  if (is_float(dtype)) return DType::kFloat32;
  return is_integer(dtype) ? DType::kInt32 : dtype;
}

void append_elements(std::string& out, const Tensor& tensor) {
  if (tensor.dtype() != DType::kString) {
    out.append(tensor.data<char>(), tensor.byte_size());
    return;
  }
  for (const std::string& text : tensor.values<std::string>()) {
    append_number(out, static_cast<uint32_t>(text.size()));
    out += text;
  }
}

}  // namespace

std::vector<TfjsWeight> read_tfjs_weights(const Json& manifest, const Folder& folder) {
  std::vector<TfjsWeight> weights;
  if (manifest.is_null()) return weights;
  for (const Json& group : manifest.as_array()) read_manifest_group(group, folder, weights);
  return weights;
}

Json write_tfjs_weights(std::span<const TfjsWeight> weights, const std::filesystem::path& folder,
                        std::string_view stem, const WeightStorage& storage) {
  std::string data;
  Json::Array entries;
  for (const auto& [name, stored] : weights) {
    const Tensor tensor = stored.read().cast(narrowed(stored.dtype()));
    const std::optional<Quantized> quantized = quantize(name, tensor, storage.quantizations);
    append_elements(data, quantized ? quantized->codes : tensor);
    Json& entry = entries.emplace_back(
        Json::Object{{"name", name},
                     {"shape", Json::Array(tensor.extents().begin(), tensor.extents().end())},
                     {"dtype", name_of(tensor.dtype())}});
    if (quantized) entry.member("quantization") = quantized->description;
  }
  Json::Array paths;
  const int64_t shard = std::min<int64_t>(storage.shard_bytes, data.size() + 1);
  const int64_t count = ceil_div(static_cast<int64_t>(data.size()), shard);
  for (int64_t i = 0; i < count; ++i) {
    const std::string name = fmt::format("{}-shard{}of{}.bin", stem, i + 1, count);
    write_file(folder / name, std::string_view(data).substr(i * shard, shard));
    paths.emplace_back(name);
  }
  return Json::Array{Json::Object{{"paths", std::move(paths)}, {"weights", std::move(entries)}}};
}

}  // namespace trueshape
