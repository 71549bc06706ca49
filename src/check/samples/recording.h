// Every tensor that one run of a model computes.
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
  // The tensors that it was computed from, which all come before it. An output has its own entry.
  std::vector<size_t> sources;
  std::vector<NamedWeight> weights;
};

struct Recording {
  std::string file;
  // Null if the tensors were recorded elsewhere, which leaves only their names to go by.
  const ModelFile* model = nullptr;
  // In the order that they were computed.
  std::vector<RecordedTensor> tensors;
  std::vector<RecordedTensor> outputs;
};

// Whether a node of this op also does the work of those that followed it.
bool is_fused_op(std::string_view op);

enum class Precision : uint8_t { kFull, kHalf };

// Runs `program`, which is `model` lowered at the shapes of `inputs`.
Recording record(const ModelFile& model, Program program, std::span<const Tensor> inputs,
                 ThreadPool& threads, Precision precision = Precision::kFull);

// The arrays of an .npz or JSON file, if that is what is at `path`.
std::optional<Recording> read_recording(const std::filesystem::path& path);

}  // namespace trueshape::checking
