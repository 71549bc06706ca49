#include "convert/command/convert_file.h"

#include "check/analysis.h"
#include "check/samples/freed_sizes.h"
#include "check/samples/verification.h"
#include "convert/convert.h"
#include "convert/graph/tfjs_branches.h"
#include "core/base/os.h"
#include "frontends/registry/staged_model.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

bool is_tfjs(Format format) {
  return format == Format::kTfjsGraphModel || format == Format::kTfjsLayersModel;
}

void require_valid_options(const ConvertOptions& how) {
  const auto require = [&](bool holds, std::string_view subject, std::string_view formats) {
    if (!holds)
      fail(Code::kUsage, "{} is for {}, not for {}", subject, formats, name_of(how.format));
  };
  const WeightStorage& storage = how.storage;
  const bool is_for_web = is_tfjs(how.format);
  require(!how.keras_version || (holds_layers(how.format) && !is_for_web), "a Keras version",
          "keras_h5 and keras_v3");
  require(is_for_web || storage.quantizations.empty(), "quantising", "TensorFlow.js");
  require(is_for_web || storage.shard_bytes == WeightStorage().shard_bytes, "a shard size",
          "TensorFlow.js");
  require(is_for_web || how.metadata.empty(), "metadata", "TensorFlow.js");
  require(how.format == Format::kTfjsLayersModel || !storage.splits_by_layer, "splitting by layer",
          "tfjs_layers_model");
  require(how.format == Format::kTfjsGraphModel || !how.names_its_outputs, "naming outputs",
          "tfjs_graph_model");
  if (how.keras_version && how.keras_version != 2 && how.keras_version != 3) {
    fail(Code::kUsage, "the Keras version is 2 or 3, not {}", *how.keras_version);
  }
  if (storage.shard_bytes < 1) fail(Code::kUsage, "a shard must hold at least one byte");
}

void add_metadata(Converted& converted, const ConvertOptions& how) {
  Json& metadata = converted.model.document->metadata;
  for (const auto& [key, file] : how.metadata) {
    metadata.member("userDefinedMetadata").member(key) = Json::parse(os::map_file(file));
  }
  if (how.names_its_outputs && metadata["userDefinedMetadata"]["structuredOutputKeys"].is_null()) {
    const std::vector<std::string>& keys = converted.part.outputs;
    metadata.member("userDefinedMetadata").member("structuredOutputKeys") =
        Json::Array(keys.begin(), keys.end());
  }
}

// The source is never overwritten, since a conversion may lose something, such as precision.
void refuse_to_overwrite_source(const ModelFile& source, const fs::path& path, Format format) {
  const std::vector<fs::path> files = files_to_replace(format, path);
  if (files.empty()) return;
  std::error_code missing;
  const bool is_its_folder = ModelLocation(format, path).is_whole_folder &&
                             fs::equivalent(files.front().parent_path(), source.path, missing);
  if (!is_its_folder && !fs::equivalent(files.front(), source.path, missing)) return;
  fail_with_cause(path.string(), Code::kUsage,
                  "the result would overwrite {}, where the source lies", path.string());
}

void verify_conversion(const checking::BoundModel& source, const Converted& converted,
                       const ModelFile& written, const ConvertOptions& how, Conversion& result) {
  if (result.report.verdict() != Verdict::kOk) return;
  // Quantising is meant to change the outputs, so the conversion is verified without it.
  const Candidate candidate = how.storage.quantizations.empty()
                                  ? Candidate{written, converted.part}
                                  : Candidate{converted.model, converted.part, &written};
  Verification verification = verify(source, candidate, how.threads);
  std::ranges::move(verification.findings, std::back_inserter(result.report.findings));
  // A run here cannot reveal misread branches, since our engine branches as TensorFlow does.
  if (written.format == Format::kTfjsGraphModel) {
    std::ranges::move(converting::find_misread_branches(*written.as<tensorflow::Document>(),
                                                        lower(written, converted.part)),
                      std::back_inserter(result.report.findings));
  }
  result.difference = verification.difference;
  result.quantization_error = verification.quantization_error;
}

Conversion convert_or_throw(const ModelFile& source, const fs::path& path,
                            const ConvertOptions& how, const Options& part) {
  require_valid_options(how);
  refuse_to_overwrite_source(source, path, how.format);
  const checking::BoundModel bound_model(source, part);
  // A graph may work at a new batch size only after conversion, so try its old size too.
  Report before = analyse(bound_model);
  if (before.verdict() == Verdict::kError && !holds_layers(source.format)) {
    const Report own = analyse(checking::BoundModel(source, at_own_batch(bound_model, part)));
    if (own.verdict() != Verdict::kError) before = own;
  }
  if (before.verdict() == Verdict::kError) return {before};

  Converted converted = convert_model(
      source, {how.format, how.keras_version, bound_model.declared().options(), how.skips_op_check,
               how.keeps_debug_ops, how.includes_optimizer, /*replaces_lambdas=*/true});
  add_metadata(converted, how);
  StagedModel staged(converted.model, path, Overwrite{how.overwrites}, how.storage);

  const ModelFile written = staged.read();
  Conversion result{analyse(checking::BoundModel(
      written, {.signature = converted.part.signature, .tags = converted.part.tags}))};
  std::vector<Finding>& findings = result.report.findings;
  findings.insert(findings.end(), converted.notes.begin(), converted.notes.end());
  // Keep the source's training-mode findings. A batch norm that was decomposed into other ops is
  // still in training mode, but the check no longer recognises it.
  if (std::ranges::count(findings, Code::kTrainingMode, &Finding::code) == 0) {
    std::ranges::copy_if(before.findings, std::back_inserter(findings),
                         [](const Finding& found) { return found.code == Code::kTrainingMode; });
  }
  if (result.report.verdict() != Verdict::kError) {
    const checking::NewShapes shapes(bound_model, converted.model, converted.part);
    std::optional<Finding> unmet = shapes.find_limit();
    if (!unmet && how.verifies) unmet = shapes.find_wrong_batch(how.threads);
    if (unmet) findings.push_back(*unmet);
  }
  if (how.verifies) {
    const Options compared = converted.is_rebatched ? at_own_batch(bound_model, part) : part;
    verify_conversion(checking::BoundModel(source, compared), converted, written, how, result);
  }
  checking::normalize_findings(findings);
  result.is_written = result.report.verdict() != Verdict::kError;
  if (result.is_written && !how.is_dry_run) staged.commit();
  return result;
}

}  // namespace

Conversion convert_file(const ModelFile& source, const fs::path& path, const ConvertOptions& how,
                        const Options& part) {
  try {
    return convert_or_throw(source, path, how, part);
  } catch (const Error& error) {
    return {checking::report_failure(source, error)};
  }
}

}  // namespace trueshape
