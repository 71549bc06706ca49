#include "trueshape/saving.h"

#include "api/file_of.h"
#include "api/verification.h"
#include "convert/convert.h"
#include "core/base/fail.h"
#include "core/ir/rewrite.h"
#include "frontends/staged_model.h"

namespace trueshape {
namespace {

std::vector<std::string> list_ops(const ModelFile& model) {
  std::vector<std::string> ops;
  const Program program = lower(model, {});
  for_each_node(program.graph().main(),
                [&](const Node& node) { ops.emplace_back(node.op->name()); });
  return ops;
}

// Whether the newest Keras would compute with other ops than the one that wrote the file.
bool has_changed_in_meaning(const ModelFile& model) {
  if (model.format != Format::kKerasH5 && model.format != Format::kKerasV3) return false;
  const ModelFile consumed = diagnose::as_consumed(model);
  if (consumed.layers()->keras_version == model.layers()->keras_version) return false;
  try {
    return list_ops(model) != list_ops(consumed);
  } catch (const Error&) {
    return false;  // what cannot be read can still be copied
  }
}

// Rewrites the model for the newest Keras. If that fails it stays as it is, since a model in its
// own format must always be saved.
void renew(ModelFile& model, const ConvertOptions& how, Conversion& result) {
  std::vector<Finding>& findings = result.report.findings;
  try {
    Converted renewed = convert_model(model, ConversionTarget{model.format});
    const Verification verification =
        verify(diagnose::Question(model, {}), {renewed.model}, how.threads);
    if (!verification.findings.empty()) throw Error(verification.findings);
    result.difference = verification.difference;
    findings = std::move(renewed.notes);
    model.document = std::move(renewed.model.document);
  } catch (const Error& error) {
    const std::string& version = model.layers()->keras_version;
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

std::optional<Format> format_named_by(const std::filesystem::path& path, const Model& model) {
  return format_of_ending(path, holds_layers(model.format()));
}

std::vector<std::filesystem::path> files_replaced_at(const std::filesystem::path& path,
                                                     Format format) {
  return files_in_the_way(format, path);
}

std::filesystem::path main_file_at(const std::filesystem::path& path, Format format) {
  const ModelPlace place(format, path);
  return place.folder / place.main_file;
}

Conversion save(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                const Options& part) {
  ConvertOptions whole = how;
  whole.includes_optimizer = how.includes_optimizer.value_or(true);
  if (how.format != model.format() || !how.storage.quantizations.empty())
    return convert(model, path, whole, part);
  try {
    Conversion result{.report = {.format = how.format}, .is_written = true};
    ModelFile file = file_of(model);
    if (how.verifies && !how.is_dry_run && has_changed_in_meaning(file)) renew(file, how, result);
    if (auto* layers = std::get_if<keras::Document>(&file.document);
        layers && !*whole.includes_optimizer)
      layers->optimizer_state.clear();
    StagedModel staged(file, path, Overwrite{how.overwrites}, how.storage);
    if (!how.is_dry_run) staged.commit();
    return result;
  } catch (const Error& error) {
    return {{.format = how.format, .findings = error.findings()}};
  }
}

}  // namespace trueshape
