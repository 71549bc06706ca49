#include "run/batches.h"

#include "core/base/elements.h"
#include "core/base/fail.h"
#include "frontends/tensorflow/squeeze.h"

namespace trueshape {
namespace {

constexpr int64_t kKerasBatchSize = 32;

std::optional<int64_t> count_samples(const Batch& data) {
  const auto has_as_many = [&](const checking::InputData& fed) {
    return fed.tensor.rank() > 0 && fed.tensor.extent(0) == data.front().tensor.extent(0);
  };
  if (data.empty() || !std::ranges::all_of(data, has_as_many)) return std::nullopt;
  return data.front().tensor.extent(0);
}

// Whether `output` has a row for each sample, and a shape that is independent of the data's values.
bool has_rows(Value output, const Dim& batch) {
  if (output.is_opaque() || output.rank() == 0 || output.dim(0) != batch) return false;
  return std::ranges::all_of(output.shape() | std::views::drop(1), [](const Dim& size) {
    return size.is_constant() || size.lineage.input_axes > 1;
  });
}

std::optional<int64_t> default_size(const Program& declared) {
  const Input& first = declared.inputs().front();
  if (!first.declared.is_keras_batch || first.value.is_opaque() || first.value.rank() == 0) {
    return std::nullopt;
  }
  // Do not split, since a last batch of one sample might give a tensor another rank.
  if (tensorflow::assumes_sizes_above_one(declared)) return std::nullopt;
  const Dim& batch = first.value.dim(0);
  const auto is_split = [&](const Port& output) { return has_rows(output.value, batch); };
  if (batch == 0 || !std::ranges::all_of(declared.outputs(), is_split)) return std::nullopt;
  return batch.is_constant() ? batch.value() : kKerasBatchSize;
}

}  // namespace

std::vector<Batch> split_into_batches(const Program& declared, const Batch& data,
                                      std::optional<int64_t> size) {
  const std::optional<int64_t> samples = count_samples(data);
  if (size && *size < 1) fail(Code::kUsage, "the batch size must be at least 1");
  if (size && !samples) {
    fail_with_cause(
        OptionId::kBatchSize, Code::kSampleCount,
        "the data cannot be split into batches, since its first axes are not all of one length");
  }
  if (samples && !size) size = default_size(declared);
  if (!size || *size >= *samples) return {data};
  std::vector<Batch> batches;
  for (int64_t begin = 0; begin < *samples; begin += *size) {
    for (checking::InputData& fed : batches.emplace_back(data)) {
      fed.tensor = fed.tensor.rows(begin, std::min(begin + *size, *samples));
    }
  }
  return batches;
}

Tensor join_batches(const std::string& name, std::span<const Tensor> parts,
                    std::span<const Batch> batches) {
  if (parts.size() == 1) return parts.front();
  Extents extents = parts.front().extents();
  int64_t samples = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!extents.empty()) extents.front() = *count_samples(batches[i]);
    if (extents.empty() || parts[i].extents() != extents) {
      fail_with_cause(OptionId::kBatchSize, Code::kShapeMismatch,
                      "`{}` is {} for {}, so its batches cannot be joined; give no batch size",
                      name, parts[i].extents(), count_of(*count_samples(batches[i]), "sample"));
    }
    samples += extents.front();
  }
  extents.front() = samples;
  Tensor whole(parts.front().dtype(), extents);
  int64_t filled = 0;
  for (const Tensor& part : parts) {
    copy_elements(part, 0, whole, filled, part.size());
    filled += part.size();
  }
  return whole;
}

}  // namespace trueshape
