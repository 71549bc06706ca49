#include "check/samples/verification.h"
#include "convert/command/convert_file.h"
#include "convert/convert.h"
#include "core/base/fail.h"
#include "core/ir/rewrite.h"
#include "frontends/keras/document.h"
#include "frontends/registry/staged_model.h"

namespace trueshape {
namespace {

std::vector<std::string> list_ops(const ModelFile& model) {
  std::vector<std::string> ops;
  const Program program = lower(model, {});
  for_each_node(program.graph().main(),
                [&](const Node& node) { ops.emplace_back(node.op->name()); });
  return ops;
}

// Whether the newest Keras would lower the model to other ops than the Keras that wrote the file.
bool has_changed_in_meaning(const ModelFile& model) {
  if (model.format != Format::kKerasH5 && model.format != Format::kKerasV3) return false;
  const ModelFile consumed = checking::as_loaded_by_newest_keras(model);
  if (consumed.as<keras::Document>()->keras_version == model.as<keras::Document>()->keras_version)
    return false;
  try {
    return list_ops(model) != list_ops(consumed);
  } catch (const Error&) {
    return false;  // a model that cannot be lowered can still be copied
  }
}

// Rewrites the model for the newest Keras. If that fails, the model is left unchanged with a
// warning, since saving a model in its own format must always work.
void renew(ModelFile& model, const ConvertOptions& how, Conversion& result) {
  std::vector<Finding>& findings = result.report.findings;
  try {
    Converted renewed = convert_model(model, ConversionTarget{model.format});
    const Verification verification =
        verify(checking::BoundModel(model, {}), {renewed.model}, how.threads);
    if (!verification.findings.empty()) throw Error(verification.findings);
    result.difference = verification.difference;
    findings = std::move(renewed.notes);
    model.document = std::move(renewed.model.document);
  } catch (const Error& error) {
    const std::string& version = model.as<keras::Document>()->keras_version;
    findings.push_back(
        {.code = Code::kUnsupportedOp,
         .severity = Severity::kWarning,
         .message =
             fmt::format("the model is saved as it is, for Keras {}: {}", version, error.what()),
         .cause = error.finding().cause,
         .help = fmt::format("load it with Keras {}, or save it as a saved_model", version)});
  }
}

}  // namespace

Conversion save_file(const ModelFile& model, const std::filesystem::path& path,
                     const ConvertOptions& how, const Options& part) {
  ConvertOptions whole = how;
  whole.includes_optimizer = how.includes_optimizer.value_or(true);
  if (how.format != model.format || !how.storage.quantizations.empty())
    return convert_file(model, path, whole, part);
  try {
    Conversion result{.report = {.format = how.format}, .is_written = true};
    ModelFile file = model;
    if (how.verifies && !how.is_dry_run && has_changed_in_meaning(file)) renew(file, how, result);
    if (auto* layers = file.as<keras::Document>(); layers && !*whole.includes_optimizer)
      layers->optimizer_state.clear();
    StagedModel staged(file, path, Overwrite{how.overwrites}, how.storage);
    if (!how.is_dry_run) staged.commit();
    return result;
  } catch (const Error& error) {
    return {{.format = how.format, .findings = error.findings()}};
  }
}

}  // namespace trueshape
