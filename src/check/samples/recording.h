// Records every tensor that one run of a model computes.
#pragma once

#include "check/bound_model.h"
#include "core/base/thread_pool.h"

namespace trueshape::checking {

struct NamedWeight {
  std::string name;
  StoredTensor tensor;
};

// One output of a layer or node.
struct RecordedTensor {
  std::string name;
  std::string op;
  Tensor tensor;
  // The indices of the earlier tensors that this one was computed from. For a model output, this
  // points to the output's own entry in Recording::tensors.
  std::vector<size_t> sources;
  std::vector<NamedWeight> weights;
};

struct Recording {
  std::string file;
  // Null if the tensors were recorded elsewhere. They can then be matched only by name.
  const ModelFile* model = nullptr;
  // In the order that they were computed.
  std::vector<RecordedTensor> tensors;
  std::vector<RecordedTensor> outputs;
};

// Whether `op` is a fused op, which also does the work of a following bias and activation.
bool is_fused_op(std::string_view op);

enum class Precision : uint8_t { kFull, kHalf };

// Runs `program`, which is `model` lowered at the shapes of `inputs`.
Recording record(const ModelFile& model, Program program, std::span<const Tensor> inputs,
                 ThreadPool& threads, Precision precision = Precision::kFull);

// Reads the arrays of an .npz or JSON file. Returns nothing if `path` is not such a file.
std::optional<Recording> read_recording(const std::filesystem::path& path);

}  // namespace trueshape::checking
