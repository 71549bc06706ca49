#include "frontends/tensorflow/lowering.h"

#include "core/ops/control/state.h"
#include "frontends/tensorflow/saved_state.h"
#include "frontends/tensorflow/vertex_lowering.h"

namespace trueshape::tensorflow {
namespace {

constexpr int kDeepestNesting = 100;
constexpr int64_t kMostNodes = 2'000'000;

FlatGraph flatten(Library& library, const std::string& name, std::vector<Edge>& results,
                  int& effects) {
  FlatGraph graph(library, library.function(name));
  results = graph.need_results();
  effects = graph.need_effects();
  return graph;
}

}  // namespace

// A function that is flattened once, and can then be lowered any number of times.
struct Lowering::Routine {
  Routine(Library& library, const std::string& name)
      : arity(library.function(name).arity),
        graph(flatten(library, name, results, effects)),
        flow(graph) {}

  int arity;
  std::vector<Edge> results;
  int effects = 0;
  FlatGraph graph;
  V1ControlFlow flow;
};

Lowering::Lowering(Graph& graph, Library& library, SavedState& state,
                   std::set<std::string> changing, bool trains, SizeGuess size_guess)
    : graph_(graph),
      library_(library),
      state_(&state),
      changing_(std::move(changing)),
      trains_(trains),
      size_guess_(size_guess),
      producer_(library.graph().producer()) {}

Lowering::Lowering(Graph& graph, Library& library, Surroundings& surroundings)
    : graph_(graph),
      library_(library),
      surroundings_(&surroundings),
      producer_(library.graph().producer()) {}

Lowering::~Lowering() = default;

SavedState& Lowering::state() const {
  if (!state_) fail(Code::kUnsupportedOp, "a table that Python code makes is not supported");
  return *state_;
}

Lowering::Nesting::Nesting(Lowering& lowering, bool is_block, bool is_loop)
    : lowering_(lowering), blocks_(lowering.blocks_), loops_(lowering.loops_) {
  if (lowering.depth_ == kDeepestNesting) throw TooLarge();
  ++lowering.depth_;
  if (is_block) ++lowering.blocks_;
  if (is_loop) ++lowering.loops_;
}

Lowering::Nesting::~Nesting() {
  --lowering_.depth_;
  lowering_.blocks_ = blocks_;
  lowering_.loops_ = loops_;
}

void Lowering::count_node() {
  if (++node_count_ > kMostNodes) throw TooLarge();
}

Operands Lowering::call(const std::string& function, const Operands& arguments) {
  std::unique_ptr<Routine>& routine = routines_[function];
  if (!routine) routine = std::make_unique<Routine>(library_, function);
  if (std::ssize(arguments) != routine->arity) {
    fail(Code::kInvalidOp, "the function `{}` takes {}, not {}", function,
         count_of(routine->arity, "argument"), arguments.size());
  }
  VertexLowering walker(*this, routine->graph, routine->flow);
  for (int i = 0; i < std::ssize(arguments); ++i) walker.bind(i, {arguments[i]});
  walker.run(routine->effects);
  Operands results;
  for (const Edge result : routine->results) results.push_back(walker.operand(result));
  return results;
}

Operand Lowering::read_if_variable(const Operand& operand) {
  const auto* handle = std::get_if<Handle>(&operand);
  if (!handle || !is_reference(*handle->maker)) return operand;
  return read(*handle);
}

Value Lowering::tensor(const Operand& operand) {
  if (const Operand now = read_if_variable(operand); const auto* value = std::get_if<Value>(&now))
    return *value;
  const auto* handle = std::get_if<Handle>(&operand);
  fail(
      Code::kUnsupportedOp, "using {} as a tensor is not supported",
      handle ? fmt::format("the resource `{}`", handle->maker->name) : "a list or another variant");
}

VariableId Lowering::variable(Handle handle) {
  if (const auto found = variables_.find(handle.maker); found != variables_.end())
    return found->second;
  if (handle.maker->op != "VarHandleOp" && !is_reference(*handle.maker)) {
    fail(Code::kInvalidOp, "`{}` is not a variable", handle.maker->name);
  }
  Variable variable = state().variable(*handle.maker);
  if (state().is_missed_by_saver(variable.key) && !std::exchange(has_warned_of_saver_, true)) {
    graph_.note({
        .code = Code::kWeightMissing,
        .severity = Severity::kWarning,
        .message = "the model's saver does not restore it, so `tf.saved_model.load` can run the "
                   "model, but a session or TensorFlow Serving cannot",
        .help = "for those, write a Keras 3 model with `model.export`",
    });
  }
  variable.changes = changing_.contains(variable.key) || (trains_ && variable.trainable);
  return variables_[handle.maker] = graph_.add_variable(std::move(variable));
}

void Lowering::declare(Handle handle) {
  if (!surroundings_) variable(handle);
}

Value Lowering::read(Handle handle) {
  if (surroundings_) return surroundings_->read(*handle.maker);
  return ops::read_variable(graph_, variable(handle));
}

void Lowering::write(Handle handle, Value value) {
  if (surroundings_) {
    surroundings_->write(*handle.maker, value);
    return;
  }
  const VariableId id = variable(handle);
  changing_.insert(graph_.variables()[id].key);
  if (graph_.variables()[id].changes) ops::write_variable(id, value);
}

Value Lowering::weight(const NodeDef& constant, bool trainable) {
  const Variable weight{constant.name, constant.find("value")->tensor(), trainable,
                        trains_ && trainable};
  return ops::read_variable(graph_, graph_.add_variable(weight));
}

}  // namespace trueshape::tensorflow
