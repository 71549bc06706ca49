#include "check/samples/verification.h"

#include <cmath>

#include "core/base/fail.h"
#include "core/base/os.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "frontends/keras/document.h"

namespace trueshape {
namespace {

using checking::Difference;
using checking::ReferenceOutputs;

Finding not_compared(std::string_view reason, std::string cause) {
  return {.code = Code::kUnsupportedOp,
          .severity = Severity::kWarning,
          .message = fmt::format("the result is not verified, since {}", reason),
          .cause = std::move(cause)};
}

Finding source_does_not_run(const Error& error) {
  Finding finding =
      not_compared(fmt::format("the source cannot be run on sample input: {}", error.what()),
                   error.finding().cause);
  // As in `check`, an input of unknown rank gets only a note.
  if (error.finding().code == Code::kUnknownRank) {
    finding.code = Code::kUnknownRank;
    finding.severity = Severity::kNote;
    finding.suggestions = {suggest("give {}", action::GiveShape{finding.cause})};
  }
  return finding;
}

// Suggests a graph format, which fixes the source's arithmetic. A format of layers leaves the
// arithmetic to the framework that loads it.
std::vector<Suggestion> suggest_workaround(const ModelFile& source, const ModelFile& result) {
  if (!holds_layers(source.format) || !holds_layers(result.format)) return {};
  const Format graph =
      result.format == Format::kTfjsLayersModel ? Format::kTfjsGraphModel : Format::kSavedModel;
  return {suggest("{} keeps the source's arithmetic", action::Convert{graph})};
}

Finding result_does_not_run(const Error& error, const ModelFile& source,
                            const Candidate& candidate) {
  const Finding& refusal = error.finding();
  if (refusal.code == Code::kUnsupportedOp || candidate.may_refuse)
    return not_compared(
        fmt::format("it cannot be run on what the source takes: {}", refusal.message),
        refusal.cause);
  return {.code = Code::kOutputsDiffer,
          .message = fmt::format("the result fails on sample input that the source takes: {}",
                                 refusal.message),
          .at = refusal.at,
          .cause = refusal.at.empty() ? source.path.string() : refusal.at,
          .suggestions = suggest_workaround(source, candidate.model)};
}

std::string describe(const Difference& difference) {
  if (difference.kind == Difference::Kind::kShape) return "has another shape than the source's";
  if (difference.kind == Difference::Kind::kNotFinite)
    return "is NaN or infinite where the source's is finite";
  if (std::isinf(difference.size)) return "differs from the source's";
  return fmt::format("differs from the source's by {:.2g} of its largest value", difference.size);
}

std::string consumer_of(const keras::Document& document) {
  using enum keras::Generation;
  if (document.generation == kTfjs) return "TensorFlow.js";
  return fmt::format("Keras {}",
                     document.keras_version.substr(0, document.keras_version.rfind('.')));
}

Finding mismatch(const ReferenceOutputs& reference, const Difference& difference,
                 const ModelFile& source, const ModelFile& result, const LowerOptions& part) {
  Finding finding{
      .code = Code::kOutputsDiffer,
      .message = fmt::format("on sample input, `{}` {}", difference.output, describe(difference)),
      .at = difference.output,
      .cause = source.path.string(),
      .suggestions = suggest_workaround(source, result),
  };
  if (!holds_layers(source.format) || !holds_layers(result.format)) return finding;
  if (const std::optional<Origin> layer =
          reference.first_layer_to_differ(result, part, difference)) {
    finding.message +=
        fmt::format(": {} computes `{}` ({}) in another way",
                    consumer_of(*result.as<keras::Document>()), layer->name, layer->op);
    set_cause(finding, Place::Kind::kLayer, layer->name, layer->op);
  }
  return finding;
}

void compare(const ReferenceOutputs& reference, const ModelFile& source, const Candidate& candidate,
             Verification& result) {
  const ModelFile consumed = checking::as_loaded_by_newest_keras(candidate.model);
  const Difference difference = reference.compare(consumed, candidate.part);
  result.difference = difference.size;
  if (candidate.may_differ && difference.kind != Difference::Kind::kNotFinite) return;
  if (difference.size > reference.tolerance()) {
    result.findings.push_back(mismatch(reference, difference, source, consumed, candidate.part));
    return;
  }
  if (const std::optional<std::string> output = reference.output_without_numbers()) {
    result.findings.push_back(not_compared(
        fmt::format("the source's `{}` is NaN for all sample input", *output), *output));
  }
  if (!candidate.quantized) return;
  const Difference loss = reference.compare(*candidate.quantized, candidate.part);
  result.quantization_error = loss.size;
  if (loss.kind != Difference::Kind::kNotFinite) return;
  result.findings.push_back(
      {.code = Code::kOutputsDiffer,
       .message =
           fmt::format("once the weights are quantised, `{}` {}", loss.output, describe(loss)),
       .at = loss.output,
       .cause = source.path.string(),
       .help = "quantise with more bits, or name with globs the weights that can bear it"});
}

}  // namespace

Verification verify(const checking::BoundModel& source, const Candidate& candidate,
                    std::optional<int> threads, const checking::Sample& given) {
  ThreadPool pool(threads.value_or(os::usable_cores()));
  Verification result;
  std::optional<ReferenceOutputs> reference;
  try {
    reference.emplace(source, pool, given);
    compare(*reference, source.model(), candidate, result);
  } catch (const Error& error) {
    if (reference && candidate.may_differ && candidate.may_refuse) return result;
    result.findings.push_back(reference ? result_does_not_run(error, source.model(), candidate)
                                        : source_does_not_run(error));
  }
  return result;
}

}  // namespace trueshape
