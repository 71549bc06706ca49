#include "frontends/tensorflow/op_table.h"

#include <algorithm>
#include <stdexcept>

namespace trueshape::tensorflow {
namespace {

// Ops that would give a model access to files, the network or Python.
bool is_forbidden(std::string_view op) {
  constexpr std::array kParts = {"PyFunc", "File", "Save", "Restore",
                                 "Reader", "Rpc",  "Send", "Recv"};
  return std::ranges::any_of(kParts, [&](const char* part) { return op.find(part) < op.size(); });
}

}  // namespace

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    if (!word.empty()) words.push_back(word);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
  }
  return words;
}

void OpTable::add(std::string_view names, const Expansion& expansion) {
  for (const std::string_view name : words_of(names)) {
    if (!expansions_.emplace(name, expansion).second) {
      throw std::logic_error(fmt::format("the op {} has two expansions", name));
    }
  }
}

void OpTable::add(std::string_view names, std::function<Value(const OpCall&)> expansion) {
  add(names, [single = std::move(expansion)](const OpCall& call) { return Values{single(call)}; });
}

const Expansion* OpTable::find(std::string_view op) const {
  const auto found = expansions_.find(op);
  return found == expansions_.end() ? nullptr : &found->second;
}

std::vector<std::string_view> OpTable::names() const {
  std::vector<std::string_view> names;
  names.reserve(expansions_.size());
  for (const auto& [name, expansion] : expansions_) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

Values expand_op(const OpCall& call) {
  if (const Expansion* expansion = op_table().find(call.op())) return (*expansion)(call);
  if (is_forbidden(call.op())) {
    fail(Code::kUnsupportedOp, "{} uses files, the network or Python, so Trueshape never runs it",
         call.op());
  }
  fail(Code::kUnsupportedOp, "the op {} is not supported", call.op());
}

Values expand_op(Graph& graph, std::string_view op, Values inputs, const Attributes& attributes) {
  return expand_op(OpCall(graph, op, std::move(inputs), attributes));
}

}  // namespace trueshape::tensorflow
