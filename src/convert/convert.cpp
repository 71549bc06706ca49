#include "convert/convert.h"

#include "convert/batch/batch_change.h"
#include "convert/batch/rebatch.h"
#include "convert/cuts.h"
#include "convert/emit/emitter.h"
#include "convert/graph/freeze.h"
#include "convert/graph/package.h"
#include "convert/graph/passes.h"
#include "convert/graph/tfjs_branches.h"
#include "convert/graph/tfjs_workarounds.h"
#include "convert/layers/translate.h"
#include "convert/tfjs_support.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "frontends/keras/traced/annotations.h"
#include "frontends/registry/formats.h"
#include "frontends/tensorflow/interface.h"
#include "frontends/tensorflow/squeeze.h"
#include "trueshape/report.h"

namespace trueshape {
namespace {

using converting::Consumer;
using converting::GraphDraft;
using tensorflow::Packaging;

// Empty unless the format holds a graph of TensorFlow's ops.
std::optional<Packaging> packaging_of(Format format) {
  if (format == Format::kSavedModel) return Packaging::kSavedModel;
  if (format == Format::kMetaGraph) return Packaging::kMetaGraph;
  if (format == Format::kFrozenGraph) return Packaging::kFrozenGraph;
  if (format == Format::kTfjsGraphModel) return Packaging::kTfjs;
  return std::nullopt;
}

bool is_whole(const LowerOptions& part) { return part.feeds.empty() && part.outputs.empty(); }

// Whether the graph can move to the other format with all its variables and training ops.
bool can_repackage(const tensorflow::Document& source, const Program& program, Packaging target,
                   const LowerOptions& part) {
  const auto has_checkpoint = [](Packaging packaging) {
    return packaging == Packaging::kSavedModel || packaging == Packaging::kMetaGraph;
  };
  if (!has_checkpoint(source.packaging) || !has_checkpoint(target) || !is_whole(part)) return false;
  const tensorflow::MetaGraphDef& chosen = select_meta_graph(source, part.tags);
  // Tables prevent repackaging: a vocabulary file would be left behind, and a SavedModel's loader
  // does not initialise tables unless told to.
  bool has_tables = false;
  for_each_node(chosen.graph, [&](const tensorflow::NodeDef& node) {
    has_tables |= node.op.starts_with("HashTable");
  });
  const bool saver_misses_weights = std::ranges::any_of(
      program.graph().faults(),
      [](const Fault& fault) { return fault.finding.code == Code::kWeightMissing; });
  return !has_tables && !saver_misses_weights && source.checkpoint && chosen.rest.has("saver_def");
}

void require_no_state(const Program& program) {
  for (const Variable& variable : program.graph().variables()) {
    if (!variable.changes) continue;
    fail_with_cause(variable.key, Code::kUnsupportedOp,
                    "the model changes `{}` as it runs, and conversion would freeze it",
                    variable.key);
  }
}

// On the route through the core graph, each layer or node needs an expansion.
void require_expanded(const Program& program) {
  std::vector<Finding> findings;
  for (const Fault& fault : program.graph().faults()) {
    if (verdict_of({&fault.finding, 1}) != Verdict::kOk) findings.push_back(fault.finding);
    if (fault.finding.code != Code::kUnknownRank || fault.finding.severity != Severity::kNote)
      continue;
    // The emitted ops would depend on a guessed rank.
    Finding& doubt = findings.emplace_back(fault.finding);
    doubt.severity = Severity::kWarning;
    doubt.suggestions = {suggest("fix that size with {}", action::GiveShape{})};
  }
  if (!findings.empty()) throw Error(std::move(findings));
  for (const Input& input : program.inputs()) {
    if (!input.value.is_opaque()) continue;
    throw Error({.code = Code::kUnknownRank,
                 .message = fmt::format("`{}` declares no shape", input.name),
                 .cause = input.name,
                 .suggestions = {suggest("give {}", action::GiveShape{input.name})}});
  }
}

// Fills in the output types that an unknown op hides, from the signature or the node's `T`.
void declare_unknown_outputs(GraphDraft& draft, const tensorflow::Document& source,
                             const LowerOptions& part) {
  const tensorflow::MetaGraphDef& meta_graph = select_meta_graph(source, part.tags);
  const auto* signature = select_signature(meta_graph, part.signature);
  const converting::Positions positions = converting::positions_of(draft.nodes);
  for (converting::Endpoint& output : draft.outputs) {
    if (output.dtype != DType::kUnknown) continue;
    if (signature) {
      for (const auto& listed : outputs_of(*signature, meta_graph, source.packaging)) {
        if (Port{listed.key}.answers_to(output.key)) output.dtype = listed.dtype;
      }
    }
    tensorflow::NodeDef& identity = draft.nodes[positions.at(output.node)];
    const auto& maker =
        draft.nodes[positions.at(std::string(converting::node_of(identity.inputs[0])))];
    if (output.dtype == DType::kUnknown && maker.find("T")) output.dtype = maker.find("T")->dtype();
    if (output.dtype == DType::kUnknown) {
      fail_with_cause(output.key, Code::kUnsupportedOp, "the type of the output `{}` is unknown",
                      output.key);
    }
    identity.attributes["T"] = output.dtype;
  }
}

// One finding for each op, at its first node.
std::vector<Finding> find_ops_that_tfjs_lacks(GraphDraft& draft, Severity severity) {
  std::vector<Finding> findings;
  std::set<std::string> seen;
  draft.for_each_body([&](converting::Nodes& body, const std::set<std::string>&) {
    for (const tensorflow::NodeDef& node : body) {
      if (tfjs::has_op(node.op) || !seen.insert(node.op).second) continue;
      findings.push_back({
          .code = Code::kTargetOp,
          .severity = severity,
          .message = fmt::format("`{}` needs the op {}, which TensorFlow.js {} lacks", node.name,
                                 node.op, tfjs::kVersion),
          .suggestions = {severity == Severity::kError
                              ? suggest("write it anyway with {}",
                                        action::SetOption{OptionId::kSkipOpCheck})
                              : suggest("supply it with tf.registerOp")},
      });
      set_at(findings.back(), Place::Kind::kLayer, node.name, node.op);
      set_cause(findings.back(), Place::Kind::kLayer, node.name, node.op);
    }
  });
  return findings;
}

void derive_output_shapes(GraphDraft& draft) {
  const Program lowered = lower_draft(draft);
  const GraphDraft derived(lowered, draft.consumer);
  for (size_t i = 0; i < draft.outputs.size(); ++i)
    draft.outputs[i].shape = derived.outputs[i].shape;
}

void declare_inputs(GraphDraft& draft, const Program& asked) {
  const GraphDraft wanted(asked, draft.consumer);
  const converting::Positions positions = converting::positions_of(draft.nodes);
  for (size_t i = 0; i < draft.inputs.size(); ++i) {
    draft.inputs[i].shape = wanted.inputs[i].shape;
    draft.nodes[positions.at(draft.inputs[i].node)].attributes["shape"] =
        tensorflow::Attribute::of_shape(wanted.inputs[i].shape);
  }
  derive_output_shapes(draft);
}

GraphDraft draft_of(const ModelFile& source, const Program& program, const ConversionTarget& target,
                    bool& is_rebatched) {
  const Consumer consumer =
      target.format == Format::kTfjsGraphModel ? Consumer::kTfjs : Consumer::kTensorFlow;
  require_no_state(program);
  // TensorFlow's own nodes are kept. Any other model is written from its core graph.
  const auto* graph = source.as<tensorflow::Document>();
  if (!graph) {
    require_expanded(program);
    GraphDraft draft = converting::emit_program(program, consumer);
    fuse_layers(draft);
    return draft;
  }
  const bool is_for_tfjs = consumer == Consumer::kTfjs;
  const auto frozen = [&](const Program& lowered) {
    return converting::freeze(*graph, lowered, consumer, !is_for_tfjs || target.keeps_debug_ops);
  };
  const auto change = converting::find_batch_change(source, program);
  GraphDraft draft =
      change ? frozen(lower(source, converting::options_with_batch(program, change->axes,
                                                                   converting::kBatchSymbol)))
             : frozen(program);
  declare_unknown_outputs(draft, *graph, target.part);
  is_rebatched = change && rebatch(draft, change->axes, change->old_size);
  // A rebatched graph gets its new input shapes only after folding. That keeps the new size out of
  // its constants, so that it can still be compared with the source at the old size.
  if (!is_rebatched && (change || tensorflow::assumes_sizes_above_one(program)))
    declare_inputs(draft, program);
  if (is_for_tfjs) fold_constants(draft);
  replace_unsupported_ops(draft);
  if (is_for_tfjs) {
    drop_identities(draft);
    fuse_layers(draft);
  }
  if (is_rebatched) declare_inputs(draft, program);
  return draft;
}

// Suggests converting only the part of the model that TensorFlow.js has ops for, if that works.
std::optional<Suggestion> try_cutting(const ModelFile& source, const GraphDraft& draft,
                                      ConversionTarget target) {
  try {
    const std::optional<converting::Cut> cut = cut_off_unsupported_ops(source, draft, target.part);
    if (!cut) return std::nullopt;
    target.part = cut->part;
    const Program program = lower(source, target.part);
    for (const Fault& fault : program.graph().faults()) {
      if (verdict_of({&fault.finding, 1}) != Verdict::kOk) return std::nullopt;
    }
    bool is_rebatched = false;
    GraphDraft rest = draft_of(source, program, target, is_rebatched);
    if (find_ops_that_tfjs_lacks(rest, Severity::kError).empty()) return cut->advice;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): there is no such advice
  }
  return std::nullopt;
}

// Copies a TensorFlow.js model's metadata, which programs read and which names `predict`'s outputs.
void keep_metadata(const tensorflow::Document& source, const LowerOptions& part, Json& metadata) {
  for (const char* key : {"generatedBy", "userDefinedMetadata"}) {
    if (source.metadata[key].is_null()) continue;
    Json& kept = metadata.member(key) = source.metadata[key];
    if (!part.outputs.empty() && kept.is_object()) kept.erase("structuredOutputKeys");
  }
}

Converted to_tensorflow(const ModelFile& source, const ConversionTarget& target,
                        Packaging packaging) {
  const Program program = lower(source, target.part);
  const auto* graph = source.as<tensorflow::Document>();
  Converted converted{{.format = target.format}};
  if (graph && can_repackage(*graph, program, packaging, target.part)) {
    converted.model.document = converting::repackage(*graph, program, packaging);
    converted.part.signature = target.part.signature;
    for (const Input& input : program.inputs()) converted.part.feeds.push_back({input.name});
    return converted;
  }

  GraphDraft draft = draft_of(source, program, target, converted.is_rebatched);
  if (packaging == Packaging::kTfjs) {
    work_around_tfjs_bugs(draft);
    keep_nodes_in_their_branches(draft);
    converted.notes = find_ops_that_tfjs_lacks(
        draft, target.skips_op_check ? Severity::kWarning : Severity::kError);
    if (!converted.notes.empty() && !target.skips_op_check) {
      const std::optional<Suggestion> advice = try_cutting(source, draft, target);
      for (Finding& finding : converted.notes) {
        if (advice) finding.suggestions.insert(finding.suggestions.begin(), *advice);
      }
      throw Error(converted.notes);
    }
  }
  const auto name_of = [&](const converting::Endpoint& endpoint) {
    return packaging == Packaging::kFrozenGraph ? endpoint.node : endpoint.key;
  };
  for (const auto& input : draft.inputs) converted.part.feeds.push_back({name_of(input)});
  for (const auto& output : draft.outputs) converted.part.outputs.push_back(name_of(output));
  const bool keeps_name = packaging != Packaging::kTfjs && !target.part.signature.empty();
  tensorflow::Document document =
      package(std::move(draft), packaging,
              keeps_name ? target.part.signature : tensorflow::kDefaultSignature);
  if (graph && packaging == Packaging::kTfjs) keep_metadata(*graph, target.part, document.metadata);
  converted.model.document = std::move(document);
  return converted;
}

keras::Generation generation_for(const keras::Document& source, const ConversionTarget& target) {
  using enum keras::Generation;
  if (target.format == Format::kTfjsLayersModel) return kTfjs;
  if (target.keras_version) return target.keras_version == 3 ? kKeras3 : kKeras2;
  if (source.generation != kTfjs) return source.generation;
  return target.format == Format::kKerasV3 ? kKeras3 : kKeras2;
}

Converted to_layers(const ModelFile& source, const ConversionTarget& target) {
  const auto* layers = source.as<keras::Document>();
  if (!layers) {
    throw Error({
        .code = Code::kTargetConfig,
        .message = fmt::format("{} is a graph of ops, and has no layers to write as {}",
                               source.path.string(), name_of(target.format)),
        .cause = source.path.string(),
        .help = "a graph converts to saved_model, frozen_graph, meta_graph or tfjs_graph_model",
    });
  }
  using enum keras::WeightKeys;
  const converting::Dialect dialect{generation_for(*layers, target),
                                    target.format == Format::kKerasH5   ? kByLayer
                                    : target.format == Format::kKerasV3 ? kByPath
                                                                        : kByName,
                                    target.replaces_lambdas};
  Converted converted{{.format = target.format}};
  keras::Document document = *layers;
  if (!keras::has_python_parts(document.model))
    document.model = keras::without_annotations(std::move(document.model), document.keys);
  if (!target.includes_optimizer.value_or(target.format != Format::kTfjsLayersModel))
    document.optimizer_state.clear();
  converted.model.document =
      converting::translate(document, dialect, target.part, target.skips_op_check, converted.notes);
  return converted;
}

// For a format whose own front end writes it from the core graph.
Converted through_core(const ModelFile& source, const ConversionTarget& target) {
  if (target.format == source.format && is_whole(target.part)) return {source, target.part};
  const ModelFormat& format = model_format(target.format);
  if (!format.from_program) {
    fail_with_cause(source.path.string(), Code::kTargetConfig, "{} cannot be rewritten as a {}",
                    source.path.string(), format.name);
  }
  const Program program = lower(source, target.part);
  require_no_state(program);
  require_expanded(program);
  return {{.format = target.format, .document = format.from_program(program)}};
}

}  // namespace

Converted convert_model(const ModelFile& source, const ConversionTarget& target) {
  // A SavedModel is copied, since rewriting it would lose its Python objects and other signatures.
  if (source.format == Format::kSavedModel && target.format == source.format &&
      is_whole(target.part)) {
    return {source, target.part};
  }
  if (holds_layers(target.format)) return to_layers(source, target);
  const std::optional<Packaging> packaging = packaging_of(target.format);
  return packaging ? to_tensorflow(source, target, *packaging) : through_core(source, target);
}

ModelFile convert_model(const ModelFile& source, Format format) {
  const bool is_for_keras = format == Format::kKerasH5 || format == Format::kKerasV3;
  if (format == source.format && !is_for_keras) return source;
  ModelFile converted = convert_model(source, ConversionTarget{format}).model;
  if (format == source.format) converted.path = source.path;
  return converted;
}

}  // namespace trueshape
