// StringFormat, with which tf.print and tf.strings.format write tensors.
#include <cstdlib>

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"
#include "frontends/tensorflow/ops/families.h"

namespace trueshape::tensorflow {
namespace {

std::string in_quotes(std::string_view text) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\";
  constexpr std::string_view kEscaped = "nrt\"'\\";
  std::string result = "\"";
  for (const unsigned char byte : text) {
    if (const size_t at = kSpecial.find(static_cast<char>(byte)); at != std::string_view::npos) {
      result += {'\\', kEscaped[at]};
    } else if (byte < ' ' || byte == 0x7f) {
      result += fmt::format("\\{:03o}", byte);
    } else {
      result += static_cast<char>(byte);
    }
  }
  return result + '"';
}

// Prints the type's guaranteed digits if they read back as the same number, and otherwise all its
// digits.
template <class T>
std::string spell_real(T value) {
  std::string brief = fmt::format("{:.{}g}", value, std::numeric_limits<T>::digits10);
  if (static_cast<T>(std::strtod(brief.c_str(), nullptr)) == value) return brief;
  return fmt::format("{:.{}g}", value, std::numeric_limits<T>::max_digits10);
}

std::string spell_element(const Tensor& x, int64_t i) {
  if (x.dtype() == DType::kString) return in_quotes(x.data<std::string>()[i]);
  if (x.dtype() == DType::kFloat64) return spell_real(load<double>(x, i));
  if (is_float(x.dtype())) return spell_real(static_cast<float>(load<double>(x, i)));
  if (is_unsigned(x.dtype())) return std::to_string(load<uint64_t>(x, i));
  return x.dtype() <= DType::kBool ? std::to_string(load<int64_t>(x, i)) : "?";
}

// As NumPy writes it, with `edge` elements at both ends of each axis.
std::string spell(const Tensor& x, int64_t edge, int axis = 0, int64_t position = 0) {
  if (axis == x.rank()) return spell_element(x, position);
  if (x.size() == 0) return "[]";
  const int64_t size = x.extent(axis);
  std::vector<std::string> parts;
  for (int64_t i = 0; i < size; ++i) {
    if (edge < 0 || i < edge || i >= size - edge) {
      parts.push_back(spell(x, edge, axis + 1, position * size + i));
    } else if (i == edge) {
      parts.emplace_back("...");
    }
  }
  const int inner = x.rank() - axis - 1;
  const std::string gap = std::string(inner, '\n') + std::string(inner == 0 ? 1 : axis + 1, ' ');
  return fmt::format("[{}]", fmt::join(parts, gap));
}

std::vector<std::string> pieces_between(std::string_view text, std::string_view placeholder) {
  if (placeholder.empty()) fail(Code::kInvalidOp, "the placeholder is empty");
  std::vector<std::string> pieces;
  for (size_t at = text.find(placeholder); at != std::string_view::npos;
       at = text.find(placeholder)) {
    pieces.emplace_back(text.substr(0, at));
    text.remove_prefix(at + placeholder.size());
  }
  pieces.emplace_back(text);
  return pieces;
}

Value format(const OpCall& call) {
  const std::vector<std::string> pieces =
      pieces_between(call.text("template", "%s"), call.text("placeholder", "%s"));
  if (std::ssize(pieces) != call.input_count() + 1) {
    fail(Code::kInvalidOp, "the template has {} for {}",
         count_of(std::ssize(pieces) - 1, "placeholder"), count_of(call.input_count(), "tensor"));
  }
  if (call.input_count() == 0) return ops::constant(call.graph(), make_strings({}, pieces));
  return ops::routine("Format", call.inputs(), DType::kString, {},
                      [=, edge = call.integer("summarize", 3)](const ops::Tensors& in) {
                        std::string text = pieces[0];
                        for (size_t i = 0; i < in.size(); ++i)
                          text += spell(in[i], edge) + pieces[i + 1];
                        return make_strings({}, {text});
                      });
}

}  // namespace

void add_printing_ops(OpTable& table) { table.add("StringFormat", format); }

}  // namespace trueshape::tensorflow
