#include "cli/converter_flags.h"

#include "cli/options.h"
#include "core/base/fail.h"

namespace trueshape::cli {
namespace {

using NamedFormat = std::pair<std::string_view, Format>;

// The values of --input_format, each with the format that it is converted to by default.
constexpr NamedFormat kInputFormats[] = {
    {"tf_saved_model", Format::kTfjsGraphModel}, {"tf_frozen_model", Format::kTfjsGraphModel},
    {"tf_hub", Format::kTfjsGraphModel},         {"keras", Format::kTfjsLayersModel},
    {"keras_keras", Format::kTfjsLayersModel},   {"keras_saved_model", Format::kTfjsLayersModel},
    {"tfjs_layers_model", Format::kKerasH5},
};

constexpr NamedFormat kOutputFormats[] = {
    {"tfjs_graph_model", Format::kTfjsGraphModel},
    {"tfjs_layers_model", Format::kTfjsLayersModel},
    {"keras", Format::kKerasH5},
    {"keras_keras", Format::kKerasV3},
    {"keras_saved_model", Format::kSavedModel},
};

std::optional<Format> format_of(const Arguments& arguments, std::string_view flag,
                                std::span<const NamedFormat> formats) {
  if (!arguments.has(flag)) return std::nullopt;
  for (const auto& [name, format] : formats) {
    if (name == arguments.text(flag)) return format;
  }
  fail_with_cause(flag, Code::kUsage, "{} is one of {}, not `{}`", flag,
                  fmt::join(formats | std::views::keys, ", "), arguments.text(flag));
}

bool truth_of(const Arguments& arguments, std::string_view flag, bool fallback) {
  if (!arguments.has(flag)) return fallback;
  const std::string word = arguments.text(flag);
  if (word.empty() || word == "true" || word == "True" || word == "1") return true;
  if (word == "false" || word == "False" || word == "0") return false;
  fail_with_cause(flag, Code::kUsage, "{} is true or false, not `{}`", flag, word);
}

std::vector<Quantization> quantizations_of(const Arguments& arguments) {
  std::vector<Quantization> all;
  for (const DType dtype : {DType::kFloat16, DType::kUInt8, DType::kUInt16}) {
    const std::string flag = fmt::format("--quantize_{}", dtype);
    if (arguments.has(flag)) all.push_back({dtype, split_at_commas(arguments.text(flag))});
  }
  if (const std::optional<int64_t> bytes = arguments.integer("--quantization_bytes")) {
    if (bytes > 2)
      fail_with_cause("--quantization_bytes", Code::kUsage, "--quantization_bytes is 1 or 2");
    all.push_back({bytes == 1 ? DType::kUInt8 : DType::kUInt16});
  }
  return all;
}

}  // namespace

std::vector<Option> with_converter_flags(std::vector<Option> own) {
  own.insert(
      own.end(),
      {
          {"--input_format", "FORMAT", "chooses the default output; the content tells the format"},
          {"--output_format", "FORMAT",
           "tfjs_graph_model, tfjs_layers_model, keras, keras_keras or keras_saved_model"},
          {"--signature_name", "NAME", "the same as --signature"},
          {"--saved_model_tags", "A,B", "the same as --tags"},
          {"--output_node_names", "A,B", "the same as an --output for each"},
          {"--quantize_float16", "[GLOBS]", "store all weights, or those that match, as float16"},
          {"--quantize_uint8", "[GLOBS]", "the same with 256 levels"},
          {"--quantize_uint16", "[GLOBS]", "the same with 65,536 levels"},
          {"--quantization_bytes", "N", "1 for --quantize_uint8, 2 for --quantize_uint16"},
          {"--weight_shard_size_bytes", "N", "the size of each weight file (4 MiB)"},
          {"--split_weights_by_layer", "", "give each layer weight files of its own"},
          {"--skip_op_check", "", "write ops and layers that TensorFlow.js lacks"},
          {"--strip_debug_ops", "[BOOL]", "drop Assert and CheckNumerics (true)"},
          {"--control_flow_v2", "[BOOL]", "changes nothing: If and While are always kept"},
          {"--use_structured_outputs_names", "[BOOL]", "have `predict` return its outputs by name"},
          {"--metadata", "KEY:FILE,...", "JSON files to store as userDefinedMetadata"},
      });
  return own;
}

Format converter_format(const Arguments& arguments, Format source) {
  const Format usual = source == Format::kTfjsLayersModel ? Format::kKerasH5
                       : holds_layers(source)             ? Format::kTfjsLayersModel
                                                          : Format::kTfjsGraphModel;
  const Format implied = format_of(arguments, "--input_format", kInputFormats).value_or(usual);
  return format_of(arguments, "--output_format", kOutputFormats).value_or(implied);
}

void read_converter_flags(const Arguments& arguments, ConvertOptions& how, Options& part) {
  if (arguments.has("--signature_name")) part.signature = arguments.text("--signature_name");
  if (arguments.has("--saved_model_tags"))
    part.tags = split_at_commas(arguments.text("--saved_model_tags"));
  std::ranges::move(split_at_commas(arguments.text("--output_node_names")),
                    std::back_inserter(part.outputs));

  WeightStorage& storage = how.storage;
  storage.quantizations = quantizations_of(arguments);
  storage.shard_bytes =
      arguments.integer("--weight_shard_size_bytes").value_or(storage.shard_bytes);
  storage.splits_by_layer = arguments.has("--split_weights_by_layer");
  how.skips_op_check = arguments.has("--skip_op_check");
  how.keeps_debug_ops = !truth_of(arguments, "--strip_debug_ops", true);
  how.names_its_outputs = truth_of(arguments, "--use_structured_outputs_names", false);
  for (const std::string& entry : split_at_commas(arguments.text("--metadata"))) {
    const size_t colon = entry.find(':');
    if (colon == std::string::npos)
      fail_with_cause("--metadata", Code::kUsage, "--metadata takes KEY:FILE, not `{}`", entry);
    how.metadata[entry.substr(0, colon)] = entry.substr(colon + 1);
  }
}

}  // namespace trueshape::cli
