#include "frontends/tensorflow/interface.h"

#include <algorithm>
#include <charconv>
#include <limits>
#include <set>

#include "core/base/suggest.h"
#include "core/base/word_list.h"
#include "frontends/tensorflow/flat_graph.h"
#include "frontends/tensorflow/saved_functions.h"
#include "frontends/tensorflow/saved_state.h"

namespace trueshape::tensorflow {
namespace {

using protobuf::Message;

void add_tensor(const std::string& key, const Message& info,
                std::vector<SignatureTensor>& tensors) {
  const auto add = [&](std::string name, const Message& part) {
    tensors.push_back({std::move(name), std::string(part.text("name")),
                       protobuf::dtype_from_number(part.integer("dtype")),
                       part.has("tensor_shape") ? protobuf::read_shape(part.message("tensor_shape"))
                                                : std::nullopt});
  };
  if (info.has("coo_sparse")) {
    for (const std::string part : {"indices", "values", "dense_shape"}) {
      tensors.push_back({fmt::format("{}/{}", key, part),
                         std::string(info.message("coo_sparse").text(part + "_tensor_name"))});
    }
  } else if (info.has("composite_tensor")) {
    int index = 0;
    for (const Message& part : info.message("composite_tensor").messages("components"))
      add(fmt::format("{}/{}", key, index++), part);
  } else {
    add(key, info);
  }
}

// A sort key for JavaScript's order of object keys: array indices come first, in numeric order, and
// then the other keys.
uint32_t rank_in_javascript(std::string_view key) {
  uint32_t index = 0;
  std::from_chars(key.data(), key.data() + key.size(), index);
  return key == std::to_string(index) ? index : std::numeric_limits<uint32_t>::max();
}

std::vector<SignatureTensor> in_order(const SignatureDef::Tensors& listed, Packaging packaging,
                                      const Message& collection) {
  std::vector<SignatureTensor> tensors;
  for (const auto& [key, info] : listed) add_tensor(key, info, tensors);
  for (SignatureTensor& tensor : tensors) {
    if (tensor.tensor.empty()) tensor.tensor = tensor.key;  // as TensorFlow.js reads it
  }
  if (packaging == Packaging::kTfjs) {
    std::ranges::stable_sort(
        tensors, {}, [](const SignatureTensor& tensor) { return rank_in_javascript(tensor.key); });
    return tensors;
  }
  std::map<std::string, size_t, std::less<>> places;
  for (std::string& key : collection.message("bytes_list").texts("value"))
    places.emplace(std::move(key), places.size());
  std::ranges::stable_sort(tensors, {}, [&](const SignatureTensor& tensor) {
    const auto place = places.find(tensor.key);
    return std::pair(place == places.end() ? places.size() : place->second,
                     std::string_view(tensor.key));
  });
  return tensors;
}

bool has_scope(std::string_view name, std::string_view scope) {
  for (size_t start = 0, end = 0; (end = name.find('/', start)) < name.size(); start = end + 1) {
    std::string_view part = name.substr(start, end - start);
    part = part.substr(0, part.find_last_not_of("_0123456789") + 1);  // "save_1"
    if (part == scope) return true;
  }
  return false;
}

bool is_housekeeping(const NodeDef& node) {
  const std::string& op = node.op;
  return is_among(op,
                  "NoOp Assert PrintV2 Save SaveV2 RestoreV2 IsVariableInitialized "
                  "VarIsInitializedOp TensorArrayCloseV3") ||
         is_among(op, kTableInitializers) || op.starts_with("Assign") ||
         op.find("Apply") < op.size() || op.find("Summary") < op.size() ||
         has_scope(node.name, "gradients") || has_scope(node.name, "save") ||
         has_scope(node.name, "Initializer");
}

// Marks every node that is downstream of a marked one.
void spread(std::vector<bool>& marks, const std::vector<std::vector<int>>& readers) {
  std::vector<int> stack;
  for (int node = 0; node < std::ssize(marks); ++node) {
    if (marks[node]) stack.push_back(node);
  }
  while (!stack.empty()) {
    const int node = stack.back();
    stack.pop_back();
    for (const int reader : readers[node]) {
      if (!marks[reader]) stack.push_back(reader);
      marks[reader] = true;
    }
  }
}

}  // namespace

const MetaGraphDef& select_meta_graph(const Document& document,
                                      const std::vector<std::string>& tags) {
  const std::vector<MetaGraphDef>& all = document.meta_graphs;
  if (tags.empty() && all.size() == 1) return all.front();
  const std::set<std::string> wanted =
      tags.empty() ? std::set<std::string>{"serve"} : std::set(tags.begin(), tags.end());
  std::vector<std::string> known;
  for (const MetaGraphDef& meta_graph : all) {
    const std::vector<std::string> own = meta_graph.tags();
    if (std::set(own.begin(), own.end()) == wanted) return meta_graph;
    known.push_back(fmt::format("`{}`", fmt::join(own, ",")));
  }
  if (tags.empty()) return all.front();
  fail(Code::kUsage, "no graph has the tags `{}`; the model has {}", fmt::join(tags, ","),
       fmt::join(known, ", "));
}

std::vector<std::string> signature_names(const MetaGraphDef& meta_graph) {
  std::vector<std::string> names;
  for (const auto& [key, signature] : meta_graph.signatures) {
    if (!key.starts_with("__saved_model_")) names.push_back(key);
  }
  return names;
}

const SignatureDef* select_signature(const MetaGraphDef& meta_graph, const std::string& name) {
  const auto& signatures = meta_graph.signatures;
  const auto found = signatures.find(name.empty() ? kDefaultSignature : name);
  if (found != signatures.end()) return &found->second;
  std::vector<std::string> names = signature_names(meta_graph);
  if (name.empty() && !names.empty()) return &signatures.at(names.front());
  // A TensorFlow 2 graph holds only calls of its signatures, so it cannot be run without one.
  if (name.empty() && !meta_graph.rest.has("object_graph_def")) return nullptr;
  for (const ConcreteFunction& function : concrete_functions(meta_graph)) {
    if (std::ranges::count(names, function.attribute) == 0) names.push_back(function.attribute);
  }
  if (name.empty() && names.empty()) {
    fail(Code::kOutputName,
         "the model was saved without a signature or a function, so there is nothing to run");
  }
  throw Error({.code = Code::kUsage,
               .message = fmt::format("there is no signature `{}`",
                                      name.empty() ? kDefaultSignature : name),
               .suggestions = {suggest(
                   "{} can be {}", action::SetOption{OptionId::kSignature},
                   names.empty() ? "left out" : fmt::format("`{}`", fmt::join(names, "`, `")))}});
}

std::vector<SignatureTensor> inputs_of(const SignatureDef& signature,
                                       const MetaGraphDef& meta_graph, Packaging packaging) {
  return in_order(signature.inputs, packaging,
                  meta_graph.rest.lookup("collection_def", kInputOrder));
}

std::vector<SignatureTensor> outputs_of(const SignatureDef& signature,
                                        const MetaGraphDef& meta_graph, Packaging packaging) {
  return in_order(signature.outputs, packaging,
                  meta_graph.rest.lookup("collection_def", kOutputOrder));
}

std::vector<std::string> structured_output_keys(const Document& document) {
  const Json& listed = document.metadata["userDefinedMetadata"]["structuredOutputKeys"];
  if (!listed.is_array()) return {};
  std::vector<std::string> keys;
  for (const Json& key : listed.as_array())
    keys.push_back(key.is_string() ? key.as_string() : key.dump());
  return keys;
}

std::vector<std::string> guess_outputs(const GraphDef& graph) {
  const std::vector<NodeDef>& nodes = graph.nodes;
  const Library library(graph);
  std::vector<std::vector<int>> readers(nodes.size());
  std::vector<bool> is_chore(nodes.size());
  std::vector<bool> follows_input(nodes.size());
  std::vector<bool> is_waited_for(nodes.size());
  std::vector<bool> reads_switch(nodes.size());
  for (int node = 0; node < std::ssize(nodes); ++node) {
    is_chore[node] = is_housekeeping(nodes[node]);
    follows_input[node] = nodes[node].op.starts_with("Placeholder") && !is_chore[node];
    for (const std::string_view input : nodes[node].inputs) {
      const size_t start = input.starts_with('^') ? 1 : 0;
      const auto source =
          library.main().positions.find(input.substr(start, input.find(':') - start));
      if (source == library.main().positions.end()) continue;
      if (start == 1) is_waited_for[source->second] = true;
      if (start == 0) readers[source->second].push_back(node);
      if (nodes[source->second].op == "Switch") reads_switch[node] = true;
    }
  }
  spread(is_chore, readers);
  spread(follows_input, readers);

  // Rank each unread node by how likely it is to be an output, and return those of the highest
  // rank.
  std::array<std::vector<std::string>, 4> ranked;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    if (is_chore[node] ||
        !std::ranges::all_of(readers[node], [&](int reader) { return is_chore[reader]; }))
      continue;
    const bool is_left_over =
        is_waited_for[node] || reads_switch[node] ||
        is_among(nodes[node].op, "Const Placeholder Switch VarHandleOp VariableV2");
    ranked[(follows_input[node] ? 2 : 0) + (is_left_over ? 0 : 1)].push_back(nodes[node].name);
  }
  const auto best = std::ranges::find_if(ranked.rbegin(), ranked.rend(),
                                         [](const auto& names) { return !names.empty(); });
  return best == ranked.rend() ? std::vector<std::string>() : *best;
}

}  // namespace trueshape::tensorflow
