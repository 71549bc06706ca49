#include "frontends/tensorflow/boundary.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/base/elements.h"
#include "core/base/suggest.h"
#include "core/base/word_list.h"
#include "frontends/tensorflow/assets.h"

namespace trueshape::tensorflow {
namespace {

constexpr std::string_view kPlaceholders = "Placeholder PlaceholderV2 PlaceholderWithDefault";
// Up to this version of GraphDef, a placeholder's empty shape meant any shape.
constexpr int64_t kLastWithoutScalarPlaceholders = 21;

std::string tensor_name(const NodeDef& node, int port) {
  return fmt::format("{}:{}", node.name, port);
}

bool is_resource(const NodeDef& placeholder) {
  const Attribute* dtype = placeholder.find("dtype");
  return dtype != nullptr && dtype->message().integer("type") == protobuf::kResourceType;
}

template <class Range, class Projection>
std::string quoted_names(const Range& all, Projection name) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const auto& each : all) names.push_back(fmt::format("`{}`", std::invoke(name, each)));
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

Boundary::Boundary(const Document& document, const MetaGraphDef& meta_graph, Library& library,
                   const LowerOptions& options)
    : document_(document),
      meta_graph_(meta_graph),
      options_(options),
      signature_(select_signature(meta_graph, options.signature)),
      feeds_(options.feeds, &Feed::name),
      graph_(library, library.main()) {
  if (signature_) {
    listed_inputs_ = inputs_of(*signature_, meta_graph, document.packaging);
    listed_outputs_ = outputs_of(*signature_, meta_graph, document.packaging);
    input_keys_ = NameIndex(listed_inputs_, &SignatureTensor::key);
  }
  cut_signature_inputs();
  cut_feeds();
  cut_assets();
  need_outputs();
  collect_inputs();
}

// Finds `name` as a signature's key, as a tensor of the graph, or as a tensor inside a called
// function.
std::optional<Boundary::Place> Boundary::locate(std::string_view name,
                                                const std::vector<SignatureTensor>& listed,
                                                const NameIndex& keys) {
  if (const std::optional<size_t> key = keys.find(name)) return graph_.find(listed[*key].tensor);
  if (const std::optional<Place> place = graph_.find(name)) return place;
  std::vector<Place> callers;
  for (const SignatureTensor& output : listed_outputs_) {
    if (const std::optional<Place> place = graph_.find(output.tensor)) callers.push_back(*place);
  }
  for (int node = 0; node < std::ssize(meta_graph_.graph.nodes); ++node)
    callers.push_back({0, node});
  for (const Place caller : callers) {
    if (const std::optional<Place> place = graph_.find_within(caller, name)) return place;
  }
  return std::nullopt;
}

bool Boundary::is_fed(const InputDeclaration& input) const {
  return feeds_.find(Port{input.name, input.aliases}).has_value();
}

InputDeclaration Boundary::declare(const NodeDef& node, int port,
                                   const SignatureTensor* listed) const {
  InputDeclaration input{.name = listed      ? listed->key
                                 : port == 0 ? node.name
                                             : tensor_name(node, port),
                         .aliases = {tensor_name(node, port)},
                         .dtype = listed ? listed->dtype : DType::kUnknown,
                         .shape = listed ? listed->shape : std::nullopt};
  if (!is_among(node.op, kPlaceholders)) return input;
  if (const Attribute* dtype = node.find("dtype")) input.dtype = dtype->dtype();
  const Attribute* shape = node.find("shape");
  DeclaredShape own = shape ? shape->shape() : std::nullopt;
  const bool is_early = document_.packaging != Packaging::kTfjs && node.op == "Placeholder" &&
                        meta_graph_.graph.producer() <= kLastWithoutScalarPlaceholders;
  if (is_early && own && own->empty()) own.reset();
  // Prefer the placeholder's shape. The signature's shape is only a fallback for an input that is
  // not fed.
  if (own || is_fed(input)) input.shape = own;
  return input;
}

void Boundary::cut_signature_inputs() {
  for (const SignatureTensor& listed : listed_inputs_) {
    const std::optional<Place> place = graph_.find(listed.tensor);
    // Converters prune inputs that nothing reads, and leave them in the signature.
    if (!place || is_resource(graph_.node_at(*place))) continue;
    const NodeDef& node = graph_.node_at(*place);
    InputDeclaration declared = declare(node, place->port, &listed);
    const protobuf::Message fallback = signature_->rest.lookup("defaults", listed.key);
    const bool is_optional = !is_fed(declared) && listed_inputs_.size() > 1;
    if (is_optional && node.op == "PlaceholderWithDefault") continue;
    const int vertex = graph_.cut(*place);
    if (is_optional && fallback.has("dtype")) {
      constants_[vertex] = protobuf::read_tensor(fallback);
    } else {
      inputs_.push_back({vertex, std::move(declared)});
    }
  }
}

void Boundary::cut_feeds() {
  std::unordered_set<int> taken;
  for (const Input& input : inputs_) taken.insert(input.vertex);
  for (const Feed& feed : options_.feeds) {
    const std::optional<Place> place = locate(feed.name, listed_inputs_, input_keys_);
    if (!place) continue;  // the caller reports a feed that matches no input
    const int vertex = graph_.cut(*place);
    if (!taken.insert(vertex).second) continue;
    const NodeDef& node = graph_.node_at(*place);
    Input& input = inputs_.emplace_back(Input{vertex, declare(node, place->port, nullptr)});
    input.declared.aliases.push_back(feed.name);
    if (!is_among(node.op, kPlaceholders)) input.derive_from = feed.name;
  }
}

void Boundary::cut_assets() {
  for (const Asset& asset : assets_of(meta_graph_)) {
    const std::optional<Place> place = graph_.find(asset.tensor);
    if (!place) continue;
    const int vertex = graph_.cut(*place);
    if (std::ranges::count(inputs_, vertex, &Input::vertex) > 0) continue;
    const auto path = document_.path.parent_path() / "assets" / asset.file_name;
    constants_[vertex] = StoredTensor(make_strings({}, {path.string()}));
  }
}

void Boundary::need_outputs() {
  std::vector<std::string> names = options_.outputs;
  for (size_t i = 0; options_.outputs.empty() && i < listed_outputs_.size(); ++i)
    names.push_back(listed_outputs_[i].key);
  if (names.empty()) names = guess_outputs(meta_graph_.graph);
  if (names.empty()) {
    throw Error(
        {.code = Code::kOutputName,
         .message = "the graph has no evident outputs",
         .suggestions = {suggest("name them with {}", action::SetOption{OptionId::kOutputs})}});
  }
  const NameIndex keys(listed_outputs_, &SignatureTensor::key);
  std::unordered_map<std::string_view, std::string_view> tensors;
  for (const SignatureTensor& listed : listed_outputs_) tensors.emplace(listed.key, listed.tensor);
  for (const std::string& name : names) {
    const auto listed = tensors.find(name);
    const std::optional<Place> place =
        listed == tensors.end() ? locate(name, listed_outputs_, keys) : graph_.find(listed->second);
    if (!place) {
      const std::string known =
          listed_outputs_.empty() ? quoted_names(guess_outputs(meta_graph_.graph), std::identity())
                                  : quoted_names(listed_outputs_, &SignatureTensor::key);
      fail_with_cause(name, Code::kOutputName, "the graph has no tensor `{}`; its outputs are {}",
                      name, known);
    }
    outputs_.push_back(
        {graph_.need(*place), {name, {tensor_name(graph_.node_at(*place), place->port)}}});
  }
}

void Boundary::collect_inputs() {
  std::vector<bool> is_read(graph_.size());
  for (const Output& output : outputs_) is_read[output.edge.vertex] = true;
  for (int vertex = 0; vertex < graph_.size(); ++vertex) {
    for (const Edge input : graph_[vertex].inputs) is_read[input.vertex] = true;
    for (const int control : graph_[vertex].controls) is_read[control] = true;
  }
  // If the whole signature is used, even the inputs that nothing reads are kept.
  const bool is_whole =
      options_.outputs.empty() &&
      std::ranges::all_of(inputs_, [](const Input& input) { return input.derive_from.empty(); });
  std::erase_if(inputs_, [&](const Input& input) {
    return !is_whole && !is_read[input.vertex] && !is_fed(input.declared);
  });

  const auto listed_count = std::ranges::count_if(inputs_, [&](const Input& input) {
    return input_keys_.find(input.declared.name).has_value();
  });
  for (int vertex = 0; vertex < graph_.size(); ++vertex) {
    if (!graph_[vertex].is("Placeholder PlaceholderV2")) continue;
    const NodeDef& node = *graph_[vertex].node;
    if (node.name.starts_with("unused_control_flow_input")) {
      // TensorFlow.js's converter leaves these where a loop took a variable that it has frozen.
      constants_[vertex] = StoredTensor(Tensor(DType::kFloat32, {}));
    } else if (is_resource(node)) {
      tables_.push_back(vertex);
    } else {
      inputs_.push_back({vertex, declare(node, 0, nullptr)});
    }
  }
  // Nodes lie in one array, so their addresses give the order of the file.
  std::ranges::stable_sort(inputs_.begin() + listed_count, inputs_.end(), std::less(),
                           [&](const Input& input) { return graph_[input.vertex].node; });
}

}  // namespace trueshape::tensorflow
