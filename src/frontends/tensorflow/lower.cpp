#include "frontends/tensorflow/lower.h"

#include "core/base/elements.h"
#include "core/ops/control/assertion.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/boundary.h"
#include "frontends/tensorflow/saved_functions.h"
#include "frontends/tensorflow/saved_state.h"
#include "frontends/tensorflow/vertex_lowering.h"
#include "frontends/tensorflow/warnings.h"
#include "trueshape/report.h"

namespace trueshape::tensorflow {
namespace {

// Takes an output's dtype and shape from the attributes of a node that cannot be lowered, such as
// the end of an input pipeline.
void declare_from_attributes(const NodeDef& node, size_t port, InputDeclaration& input) {
  for (const char* name : {"output_types", "component_types", "Tout"}) {
    const std::vector<DType> dtypes =
        node.find(name) ? node.find(name)->dtypes() : std::vector<DType>();
    if (port < dtypes.size()) input.dtype = dtypes[port];
  }
  const Attribute* shapes = node.find("output_shapes");
  if (shapes != nullptr && port < shapes->shapes().size()) input.shape = shapes->shapes()[port];
  for (const char* name : {"dtype", "T"}) {
    if (input.dtype == DType::kUnknown && node.find(name)) input.dtype = node.find(name)->dtype();
  }
}

class Importer {
 public:
  Importer(const Document& document, const MetaGraphDef& meta_graph, const LowerOptions& options,
           SizeGuess guess)
      : document_(document),
        options_(options),
        guess_(guess),
        meta_graph_(meta_graph),
        library_(meta_graph_.graph),
        state_(document, meta_graph_, library_),
        boundary_(document, meta_graph_, library_, options),
        flow_(boundary_.graph()) {}

  Program lower() {
    std::set<std::string> changing;
    while (true) {
      Program program(options_);
      Lowering lowering(program.graph(), library_, state_, changing, options_.training, guess_);
      walk(program, lowering);
      if (lowering.changing() == changing) return program;
      changing = lowering.changing();
    }
  }

 private:
  // A SavedModel may hold a frozen graph too.
  bool is_frozen() const {
    if (document_.packaging == Packaging::kFrozenGraph || document_.packaging == Packaging::kTfjs)
      return true;
    const FlatGraph& flat = boundary_.graph();
    for (int vertex = 0; vertex < flat.size(); ++vertex) {
      if (flat[vertex].is("Variable VariableV2 VarHandleOp")) return false;
    }
    return true;
  }

  void walk(Program& program, Lowering& lowering) {
    const FlatGraph& flat = boundary_.graph();

    VertexLowering walker(lowering, flat, flow_,
                          is_frozen() ? find_frozen_weights(library_, flat) : WeightRoles());
    for (const Boundary::Input& input : boundary_.inputs())
      walker.bind(input.vertex, {program.add_input(declare(input))});
    for (const auto& [vertex, tensor] : boundary_.constants())
      walker.bind(vertex, {ops::constant(program.graph(), tensor)});
    for (const int vertex : boundary_.tables()) walker.bind(vertex, {Handle{flat[vertex].node}});
    for (const Boundary::Output& output : boundary_.outputs()) {
      Port port = output.port;
      port.value = fetch(walker, lowering, output);
      program.add_output(std::move(port));
    }
    merge_repeated_faults(program.graph());
  }

  Value fetch(VertexLowering& walker, Lowering& lowering, const Boundary::Output& output) const {
    Graph& graph = lowering.graph();
    const Guards guards = flow_.guards_of(output.edge);
    const Operand operand = walker.operand(output.edge);
    if (const auto* tensor = std::get_if<Value>(&operand); tensor && guards.empty()) return *tensor;
    const auto fetched = graph.expand({output.port.name, "Output"}, [&] {
      for (const Guard& guard : guards) {
        const Tensor message = make_strings({}, {"it lies in a branch that is not taken"});
        ops::assert_that(walker.holds(guard), {ops::constant(graph, message)});
      }
      return Values{lowering.tensor(operand)};
    });
    return fetched ? fetched->front() : graph.opaque();
  }

  // A fed tensor in the middle of the graph gets the type that it would have had if it were
  // computed.
  InputDeclaration declare(const Boundary::Input& input) const {
    InputDeclaration declared = input.declared;
    if (!input.derive_from.empty()) {
      const LowerOptions uncut{
          .outputs = {input.derive_from}, .signature = options_.signature, .tags = options_.tags};
      Importer upstream(document_, meta_graph_, uncut, guess_);
      const Program program = upstream.lower();
      const Type& type = program.outputs()[0].value.type();
      declared.dtype = type.dtype;
      if (type.shape) {
        declared.shape.emplace();
        for (const Dim& size : *type.shape)
          declared.shape->push_back(size.is_constant() ? size.value() : -1);
      } else {
        declare_from_attributes(*boundary_.graph()[input.vertex].node,
                                upstream.boundary_.outputs()[0].edge.port, declared);
      }
    }
    for (const Feed& feed : options_.feeds) {
      if (declared.dtype != DType::kUnknown) break;
      if (feed.name == input.derive_from) declared.dtype = feed.dtype;
    }
    if (declared.dtype == DType::kUnknown) {
      fail_with_cause(declared.name, Code::kUnsupportedOp,
                      "the type of the input `{}` is unknown or not supported", declared.name);
    }
    return declared;
  }

  const Document& document_;
  const LowerOptions& options_;
  SizeGuess guess_;
  const MetaGraphDef& meta_graph_;
  Library library_;
  SavedState state_;
  Boundary boundary_;
  V1ControlFlow flow_;
};

bool has_errors(const Program& program) {
  return std::ranges::any_of(program.graph().faults(), [](const Fault& fault) {
    return verdict_of({&fault.finding, 1}) == Verdict::kError;
  });
}

}  // namespace

Program lower(const Document& document, const LowerOptions& options) {
  Program program = lower(document, options, SizeGuess::kAboveOne);
  if (!assumes_sizes_above_one(program) || !has_errors(program)) return program;
  // The guess itself may have caused the errors, as in a graph that squeezes out a batch of one.
  program = lower(document, options, SizeGuess::kFirstIsOne);
  if (!has_errors(program)) return program;
  return lower(document, options, SizeGuess::kNone);
}

Program lower(const Document& document, const LowerOptions& options, SizeGuess guess) {
  const MetaGraphDef& stored = select_meta_graph(document, options.tags);
  const std::optional<MetaGraphDef> exposed = expose_function(document, stored, options.signature);
  try {
    return Importer(document, exposed ? *exposed : stored, options, guess).lower();
  } catch (const Lowering::TooLarge&) {
    const std::string file = document.path.string();
    fail_with_cause(file, Code::kBadFile,
                    "{}: its functions recur, or its loops and branches nest too deeply", file);
  }
}

}  // namespace trueshape::tensorflow
