// The results of checking and inspecting a model.
#pragma once

#include <span>

#include "trueshape/dtype.h"
#include "trueshape/finding.h"
#include "trueshape/format.h"

namespace trueshape {

enum class Verdict : uint8_t {
  kOk,
  kError,       // something is certain to fail or to compute nonsense
  kUnverified,  // no error was found, but something is not supported or could not be checked
};

// Returns "ok", "error" or "unverified".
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
  // How the data was adjusted to fit the model, with a line for each file.
  std::vector<std::string> adjustments;
};

// The source of one of a layer's non-constant operands.
struct LayerInput {
  size_t layer = 0;  // the producing layer's index in Summary::layers
  ReportedShape shape;
};

// One use of a layer, or one node of a graph.
struct LayerInfo {
  std::string name;
  std::string op;
  int depth = 0;  // how many models, functions or loops it is nested in
  std::vector<LayerInput> inputs;
  std::vector<ReportedShape> outputs;
  int64_t parameters = 0;  // counts only weights that no earlier layer uses
  std::string expression;  // of a Lambda that could be read: "lambda x: x / 255"
};

struct WeightInfo : TensorInfo {
  bool trainable = false;
};

struct SignatureTensorInfo : TensorInfo {
  std::string tensor;  // the tensor's name in the graph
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
  // Every graph in the file, not only the graph that the members above describe.
  std::vector<GraphInfo> graphs;
};

}  // namespace trueshape
