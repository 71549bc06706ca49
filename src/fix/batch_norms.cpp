#include "check/analysis.h"
#include "convert/graph/draft.h"
#include "core/base/fail.h"
#include "core/base/os.h"
#include "core/base/word_list.h"
#include "engine/passes/compile.h"
#include "engine/runtime/executable.h"
#include "fix/repairs.h"
#include "fix/scope.h"
#include "frontends/tensorflow/warnings.h"

namespace trueshape::fixing {
namespace {

// The first of the two inputs of FusedBatchNorm that hold the mean and the variance.
constexpr size_t kMeanInput = 3;
// The most ops between a batch statistic and the update of its moving average. The path may have a
// branch, a difference and a product.
constexpr int kLongestWayToAverage = 6;
constexpr std::array kStatistics = {"mean", "variance"};

// A batch normalisation in training mode: one fused op, or plain ops after `tf.nn.moments`.
struct Norm {
  // The batch's mean (0) or variance (1), as the nodes of its scope read it.
  std::string statistic(int which) const {
    if (is_fused)
      return scope->output(name, fmt::format("batch_{}", kStatistics[which]), which + 1);
    return scope->output(plain_node(which));
  }
  // The same tensor, under the name that selects it as an output.
  std::string fetch_name(int which) const {
    return is_fused ? converting::tensor_of(name, which + 1) : plain_node(which);
  }
  std::string plain_node(int which) const { return which == 0 ? name : name + "_1"; }

  const Scope* scope = nullptr;
  std::string name;  // of the fused node, or of the plain one that gives the mean
  bool is_fused = false;
};

std::vector<Norm> find_training_norms(const std::vector<Scope>& scopes) {
  std::vector<Norm> norms;
  for (const Scope& scope : scopes) {
    for (const NodeDef& node : *scope.nodes) {
      const bool is_fused = tensorflow::is_fused_training_norm(node);
      const bool is_plain =
          tensorflow::is_batch_mean(node) && scope.find(node.name + "_1") != nullptr;
      if ((is_fused || is_plain) && std::ranges::count(scope.needed, node.name) > 0)
        norms.push_back({&scope, node.name, is_fused});
    }
  }
  return norms;
}

// The node that averages `tensor` into a variable.
NodeDef* find_update(const Scope& scope, const std::string& tensor, int steps = 0) {
  const auto is_tensor = [&](const std::string& input) {
    return steps == 0 ? input == tensor : converting::node_of(input) == tensor;
  };
  for (NodeDef& reader : *scope.nodes) {
    if (steps == kLongestWayToAverage ||
        std::ranges::none_of(converting::data_inputs(reader), is_tensor)) {
      continue;
    }
    if (reader.op.starts_with("Assign")) return &reader;
    // Do not follow the normalised values, which lead to the updates of other layers.
    if (reader.name.find("batchnorm/") != std::string::npos) continue;
    if (!is_among(reader.op, "Identity Merge Cast Sub Mul Add AddV2")) continue;
    if (NodeDef* update = find_update(scope, reader.name, steps + 1)) return update;
  }
  return nullptr;
}

// Returns the tensor of a new node that reads the variable which `update` writes.
std::string read_variable_of(const Scope& scope, NodeDef update, std::string name) {
  const bool is_resource = update.op.ends_with("VariableOp");
  const char* type = is_resource ? "dtype" : "T";
  return scope.add({.name = std::move(name),
                    .op = is_resource ? "ReadVariableOp" : "Identity",
                    .inputs = {update.inputs.front()},
                    .attributes = {{type, update.attributes[type]}}},
                   is_resource ? "value" : "output");
}

bool is_given_statistics(const Norm& norm) {
  if (!norm.is_fused) return false;
  const NodeDef* mean = norm.scope->find(norm.scope->find(norm.name)->inputs.at(kMeanInput));
  // An input that is not a node is an argument of the function.
  return mean == nullptr || mean->op != "Const" || mean->find("value")->tensor().size() > 0;
}

// Disables updates of the averages during serving. Updates that only training runs are kept.
void stop_updates(const Norm& norm) {
  for (const int which : {0, 1}) {
    NodeDef* update = find_update(*norm.scope, norm.statistic(which));
    if (!update || !update->op.ends_with("VariableOp") ||
        std::ranges::count(norm.scope->needed, update->name) == 0) {
      continue;
    }
    *update = {update->name, "NoOp"};
  }
}

void use_statistic(const Norm& norm, int which, std::string tensor) {
  if (norm.is_fused) {
    norm.scope->find(norm.name)->inputs.at(kMeanInput + which) = std::move(tensor);
  } else {
    norm.scope->make_identity(norm.plain_node(which), std::move(tensor));
  }
}

// Makes the norm use the moving averages from training. Returns false unless the graph has both.
bool restore_averages(const Norm& norm) {
  const Scope& scope = *norm.scope;
  const auto is_averaged = [&](int which) {
    return find_update(scope, norm.statistic(which)) != nullptr;
  };
  if (!is_averaged(0) || !is_averaged(1)) return false;
  for (const int which : {0, 1}) {
    use_statistic(norm, which,
                  read_variable_of(scope, *find_update(scope, norm.statistic(which)),
                                   fmt::format("{}/stored_{}", norm.name, kStatistics[which])));
  }
  return true;
}

// Sets each norm's statistics to those of the calibration data, which is run as one batch.
void calibrate(const ModelFile& model, const FixOptions& options, const std::vector<Norm>& norms) {
  Options statistics{.signature = options.signature, .tags = options.tags, .scale = options.scale};
  for (const Norm& norm : norms) {
    for (const int which : {0, 1}) statistics.outputs.push_back(norm.fetch_name(which));
  }
  const std::vector<checking::UserData> given = checking::read_data(options.calibration);
  const checking::BoundModel bound_model(model, statistics, given);
  const std::vector<checking::InputData> data = bound_model.feed(given);
  auto [report, program] = analyse(bound_model, data);
  if (report.verdict() != Verdict::kOk) throw Error(report.findings);
  ThreadPool threads(options.threads.value_or(os::usable_cores()));
  State state;
  const std::vector<Tensor> values =
      Executable(compile(std::move(*program), threads), state, threads).run(tensors_of(data));

  auto value = values.begin();
  for (const Norm& norm : norms) {
    for (const int which : {0, 1}) {
      const std::string name = fmt::format("{}/calibrated_{}", norm.name, kStatistics[which]);
      use_statistic(
          norm, which,
          norm.scope->add(converting::constant_node(name, StoredTensor(value++->clone()))));
    }
  }
}

void to_inference_mode(const std::vector<Norm>& norms, std::string_view how, Changes& changes) {
  for (const Norm& norm : norms) {
    stop_updates(norm);
    if (!norm.is_fused) continue;
    NodeDef& node = *norm.scope->find(norm.name);
    node.attributes["is_training"] = false;
    node.attributes.erase("_output_shapes");
  }
  if (norms.empty()) return;
  changes.push_back({fmt::format("put {} in inference mode, with {}",
                                 count_of(std::ssize(norms), "batch normalisation"), how),
                     true});
}

}  // namespace

void repair_batch_norms(ModelFile& model, const FixOptions& options, Changes& changes) {
  const std::vector<Scope> scopes = needed_scopes(model, options);
  std::vector<Norm> restored;
  std::vector<Norm> lost;
  for (const Norm& norm : find_training_norms(scopes))
    (is_given_statistics(norm) || restore_averages(norm) ? restored : lost).push_back(norm);
  to_inference_mode(restored, "the moving averages that the file holds", changes);
  if (lost.empty() || options.calibration.empty()) return;
  calibrate(model, options, lost);
  to_inference_mode(lost, "statistics from the calibration data", changes);
}

}  // namespace trueshape::fixing
