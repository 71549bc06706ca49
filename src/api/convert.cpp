#include "trueshape/convert.h"

#include "api/file_of.h"
#include "api/verification.h"
#include "base/os.h"
#include "diagnose/analysis.h"
#include "diagnose/freed_sizes.h"
#include "formats/staged_model.h"
#include "rewrite/convert.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

bool is_tfjs(Format format) {
  return format == Format::kTfjsGraphModel || format == Format::kTfjsLayersModel;
}

void require_sense(const ConvertOptions& how) {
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
  Json& metadata = std::visit([](auto& document) -> Json& { return document.metadata; },
                              converted.model.document);
  for (const auto& [key, file] : how.metadata) {
    metadata.member("userDefinedMetadata").member(key) = Json::parse(os::map_file(file));
  }
  if (how.names_its_outputs && metadata["userDefinedMetadata"]["structuredOutputKeys"].is_null()) {
    const std::vector<std::string>& keys = converted.part.outputs;
    metadata.member("userDefinedMetadata").member("structuredOutputKeys") =
        Json::Array(keys.begin(), keys.end());
  }
}

// A conversion may lose something, such as precision, that only the source has.
void spare_source(const ModelFile& source, const fs::path& path, Format format) {
  const std::vector<fs::path> files = files_in_the_way(format, path);
  if (files.empty()) return;
  std::error_code missing;
  const bool is_its_folder = ModelPlace(format, path).is_whole_folder &&
                             fs::equivalent(files.front().parent_path(), source.path, missing);
  if (!is_its_folder && !fs::equivalent(files.front(), source.path, missing)) return;
  blame(path.string(), Code::kUsage, "the result would overwrite {}, where the source lies",
        path.string());
}

Finding mismatch(const Reference::Difference& difference, const ModelFile& source, Format format) {
  const std::string extent = std::isinf(difference.size)
                                 ? "in its shape or in what is finite"
                                 : fmt::format("by {:.2g} of its largest value", difference.size);
  const bool changes_framework = holds_layers(source.format) && holds_layers(format);
  return {
      .code = Code::kOutputsDiffer,
      .message = fmt::format("on sample input, `{}` differs from the source's {}",
                             difference.output, extent),
      .at = difference.output,
      .cause = source.path.string(),
      .help = changes_framework ? fmt::format("the frameworks compute some layer differently; --to "
                                              "{} keeps the source's arithmetic",
                                              is_tfjs(format) ? "tfjs_graph_model" : "saved_model")
                                : "--no-verify writes it regardless",
  };
}

// Empty, with a note, if the source cannot be run.
std::optional<Reference> reference_for(const diagnose::Question& question, ThreadPool& threads,
                                       std::vector<Finding>& findings) {
  try {
    return Reference(question, threads);
  } catch (const Error& error) {
    // As for `check`, an input without a rank is no fault of the model.
    const bool lacks_rank = error.finding().code == Code::kUnknownRank;
    findings.push_back({
        .code = lacks_rank ? Code::kUnknownRank : Code::kUnsupportedOp,
        .severity = lacks_rank ? Severity::kNote : Severity::kWarning,
        .message = fmt::format(
            "the result is not verified, since the source cannot be run on sample input: {}",
            error.what()),
        .cause = error.finding().cause,
    });
    return std::nullopt;
  }
}

void verify(const diagnose::Question& question, const Converted& converted,
            const ModelFile& written, const ConvertOptions& how, Conversion& result) {
  std::vector<Finding>& findings = result.report.findings;
  if (result.report.verdict() != Verdict::kOk) return;
  ThreadPool threads(how.threads.value_or(os::usable_cores()));
  const std::optional<Reference> reference = reference_for(question, threads, findings);
  if (!reference) return;
  // Quantising is meant to change the outputs, so the conversion is judged without it.
  const bool quantizes = !how.storage.quantizations.empty();
  const Reference::Difference difference =
      reference->compare(quantizes ? converted.model : written, converted.part);
  result.difference = difference.size;
  if (difference.size > reference->tolerance()) {
    findings.push_back(mismatch(difference, question.model(), how.format));
  } else if (quantizes) {
    result.quantization_error = reference->compare(written, converted.part).size;
  }
}

Conversion convert_file(const ModelFile& source, const fs::path& path, const ConvertOptions& how,
                        const Options& part) {
  require_sense(how);
  spare_source(source, path, how.format);
  const diagnose::Question question(source, part);
  // A graph may work at a new batch size only once it is converted.
  Report before = analyse(question);
  if (before.verdict() == Verdict::kError && source.graph()) {
    const Report own = analyse(diagnose::Question(source, at_own_batch(question, part)));
    if (own.verdict() != Verdict::kError) before = own;
  }
  if (before.verdict() == Verdict::kError) return {before};

  Converted converted =
      convert_model(source, {how.format, how.keras_version, question.declared().options(),
                             how.skips_op_check, how.keeps_debug_ops});
  add_metadata(converted, how);
  StagedModel staged(converted.model, path, Overwrite{how.overwrites}, how.storage);

  const ModelFile written = staged.read();
  Conversion result{analyse(diagnose::Question(
      written, {.signature = converted.part.signature, .tags = converted.part.tags}))};
  std::vector<Finding>& findings = result.report.findings;
  findings.insert(findings.end(), converted.notes.begin(), converted.notes.end());
  // Batch norm that is spelt in other ops stays in training mode, but no longer shows it.
  if (std::ranges::count(findings, Code::kTrainingMode, &Finding::code) == 0) {
    std::ranges::copy_if(before.findings, std::back_inserter(findings),
                         [](const Finding& found) { return found.code == Code::kTrainingMode; });
  }
  if (result.report.verdict() != Verdict::kError) {
    const diagnose::NewShapes shapes(question, converted.model, converted.part);
    std::optional<Finding> unmet = shapes.find_limit();
    if (!unmet && how.verifies) unmet = shapes.find_wrong_batch(how.threads);
    if (unmet) findings.push_back(*unmet);
  }
  if (how.verifies) {
    const Options compared = converted.is_rebatched ? at_own_batch(question, part) : part;
    verify(diagnose::Question(source, compared), converted, written, how, result);
  }
  diagnose::settle(findings);
  result.is_written = result.report.verdict() != Verdict::kError;
  if (result.is_written && !how.is_dry_run) staged.commit();
  return result;
}

}  // namespace

Conversion convert(const Model& model, const fs::path& path, const ConvertOptions& how,
                   const Options& part) {
  try {
    return convert_file(file_of(model), path, how, part);
  } catch (const Error& error) {
    return {diagnose::report_failure(file_of(model), error)};
  }
}

}  // namespace trueshape
