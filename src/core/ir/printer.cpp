#include "core/ir/printer.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/base/elements.h"

namespace trueshape {
namespace {

constexpr int64_t kMostPrintedElements = 8;
constexpr size_t kMostPrintedBytes = 32;  // of one string

// Names and strings come from files, so whatever could steer a terminal is spelt out.
std::string printed_text(std::string_view text) {
  std::string printed;
  for (const unsigned char byte : text) {
    const bool is_plain = byte >= ' ' && byte < 0x7f;
    printed += is_plain ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return printed;
}

std::string printed_values(Inputs values) {
  std::vector<std::string> names;
  for (const Value value : values) names.push_back(fmt::format("%{}", value.id()));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string printed_element(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString) {
    const std::string_view text = tensor.data<std::string>()[index];
    return fmt::format("\"{}\"{}", text.substr(0, kMostPrintedBytes),
                       text.size() > kMostPrintedBytes ? "..." : "");
  }
  if (dtype == DType::kBool) return load<int64_t>(tensor, index) != 0 ? "true" : "false";
  if (dtype == DType::kUInt64) return fmt::to_string(load<uint64_t>(tensor, index));
  if (is_integer(dtype)) return fmt::to_string(load<int64_t>(tensor, index));
  return is_float(dtype) ? fmt::format("{:g}", load<double>(tensor, index)) : "?";
}

std::string printed_size(const std::optional<Element>& element) {
  if (!element) return "?";
  if (element->denominator == 1) return to_string(element->numerator);
  return fmt::format("({})/{}", element->numerator, element->denominator);
}

// A constant that is stored is read, but none is computed, so that printing stays cheap.
Tensor known_constant(Value value) {
  const ValueInfo& fact = value.node().output_info[value.index()];
  if (!fact.is_constant || !value.node().inputs.empty()) return fact.computed;
  try {
    return value.constant();
  } catch (const Error&) {
    return {};  // Whatever needs the damaged weight reports it.
  }
}

// What is known of a small value's elements: numbers, or expressions over sizes.
std::vector<std::string> printed_elements(Value value) {
  const ValueInfo& fact = value.node().output_info[value.index()];
  double count = 1;
  for (const Dim& size : value.shape()) {
    if (!size.is_constant()) return {};
    count *= static_cast<double>(size.value());
  }
  if (count > kMostPrintedElements) return {};
  std::vector<std::string> printed;
  if (const Tensor constant = known_constant(value)) {
    for (int64_t i = 0; i < constant.size(); ++i) printed.push_back(printed_element(constant, i));
  } else if (fact.elements) {
    for (const auto& element : *fact.elements) printed.push_back(printed_size(element));
  }
  return printed;
}

// "%3: const int32[2] {1, 4}"
std::string printed_output(Value value) {
  const std::string start =
      fmt::format("%{}: {}{}", value.id(), value.is_constant() ? "const " : "", value.type().dtype);
  if (value.is_opaque()) return start + "[...]";
  const std::vector<std::string> elements = printed_elements(value);
  return fmt::format("{}{}{}", start, value.shape(),
                     elements.empty() ? "" : fmt::format(" {{{}}}", fmt::join(elements, ", ")));
}

std::string printed_origin(const Node& node) {
  constexpr std::array kPhases = {"", ", loss", ", gradient", ", update"};
  if (node.origin == 0) return {};
  const Origin& origin = node.graph->origins()[node.origin];
  return fmt::format("  # {}{}{}", origin.name, origin.op.empty() ? "" : " (" + origin.op + ")",
                     kPhases[static_cast<size_t>(origin.phase)]);
}

std::string printed_node(Node& node) {
  std::vector<std::string> outputs;
  for (const Value output : node.outputs()) outputs.push_back(printed_output(output));
  const std::string settings = node.op->settings();
  return printed_text(fmt::format(
      "{}{}{}({}{}{}){}", fmt::join(outputs, ", "), outputs.empty() ? "" : " = ", node.op->name(),
      printed_values(node.inputs), node.inputs.empty() || settings.empty() ? "" : ", ", settings,
      printed_origin(node)));
}

void print_block(const Block& block, std::string_view title, const std::string& indent,
                 std::string& out) {
  out += fmt::format("{}{}({}):\n", indent, title, printed_values(block.parameters));
  for (Node* node : block.nodes) {
    out += fmt::format("{}  {}\n", indent, printed_node(*node));
    for (const Block& inner : node->blocks) print_block(inner, "block", indent + "    ", out);
  }
  out += fmt::format("{}  return {}\n", indent, printed_values(block.results));
}

}  // namespace

std::string to_string(const Graph& graph) {
  std::string text;
  print_block(graph.main(), "graph", "", text);
  return text;
}

void print_graph_after(std::string_view pass, const Graph& graph) {
  static const std::string wanted = [] {
    const char* const value = std::getenv("TRUESHAPE_PRINT_GRAPH");
    return std::string(value ? value : "");
  }();
  if (wanted.empty()) return;
  const bool is_wanted =
      wanted == "all" ||
      fmt::format(",{},", wanted).find(fmt::format(",{},", pass)) != std::string::npos;
  // The other passes are named too, so that a misspelt name shows what there is to choose from.
  // One write keeps the graphs of two threads apart.
  const std::string text = is_wanted ? fmt::format("# after {}\n{}\n", pass, to_string(graph))
                                     : fmt::format("# after {} (not printed)\n", pass);
  std::fputs(text.c_str(), stderr);
}

}  // namespace trueshape
