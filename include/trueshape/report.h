// What checking and inspecting a model give.
#pragma once

#include <span>

#include "trueshape/dtype.h"
#include "trueshape/finding.h"
#include "trueshape/format.h"

namespace trueshape {

enum class Verdict : uint8_t {
  kOk,
  kError,       // something fails, or computes nonsense, for certain
  kUnverified,  // no error was found, but something is not supported or could not be checked
};

// "ok", "error", "unverified".
std::string_view name_of(Verdict verdict);
Verdict verdict_of(std::span<const Finding> findings);

struct TensorInfo {
  std::string name;
  DType dtype = DType::kUnknown;
  ReportedShape shape;
};

struct Report {
  Verdict verdict() const { return verdict_of(findings); }

  Format format = Format::kKerasH5;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  // What the free sizes of the inputs must satisfy: "h % 16 == 0".
  std::vector<std::string> requirements;
  // Root cause first, one for each cause.
  std::vector<Finding> findings;
  // What was done to the data to make it fit, a line for each file.
  std::vector<std::string> adjustments;
};

// Where a layer gets one of its operands that is not a constant.
struct LayerInput {
  size_t layer = 0;  // its position in Summary::layers
  ReportedShape shape;
};

// One use of a layer, or one node of a graph.
struct LayerInfo {
  std::string name;
  std::string op;
  int depth = 0;  // how many models, functions or loops it lies within
  std::vector<LayerInput> inputs;
  std::vector<ReportedShape> outputs;
  int64_t parameters = 0;  // in the weights that it is the first to use
};

struct WeightInfo : TensorInfo {
  bool trainable = false;
};

struct SignatureTensorInfo : TensorInfo {
  std::string tensor;  // what the graph calls it
};

struct SignatureInfo {
  std::string name;
  std::string method;
  std::vector<SignatureTensorInfo> inputs;
  std::vector<SignatureTensorInfo> outputs;
};

// One trace of a tf.function that was saved with a model.
struct FunctionInfo {
  std::string name;
  std::string prototype;  // "(x: float32 [?, 3], False) -> float32 [?, 2]"
};

// One graph of a SavedModel, or a meta graph.
struct GraphInfo {
  std::vector<std::string> tags;
  std::string tensorflow_version;
  std::vector<SignatureInfo> signatures;
  std::vector<FunctionInfo> functions;
  std::vector<std::string> ops;
};

struct Summary {
  Report report;
  std::vector<LayerInfo> layers;
  std::vector<WeightInfo> weights;
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
  // All that the file holds, whichever one the members above describe.
  std::vector<GraphInfo> graphs;
};

}  // namespace trueshape
