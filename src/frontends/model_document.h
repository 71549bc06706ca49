// What Trueshape asks of a model, whichever framework it comes from.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/stored_tensor.h"
#include "io/containers/json.h"

namespace trueshape {

class Program;
struct GraphInfo;
struct LowerOptions;

struct TrainedWeight {
  std::string key;  // of its variable in the lowered graph
  // The weight's indices among the document's weights, if the front end's lowering records them.
  std::vector<size_t> places;
  Tensor value;
};

// All that decides what a model computes, so that two copies of it can be compared.
struct StoredContents {
  // The structure, in whichever of the two forms the framework keeps it.
  Json configuration;
  std::string encoded_graphs;
  std::vector<Bytes> files;  // such as vocabularies
  std::vector<StoredTensor> weights;
};

// The user's model, whole, as its files hold it. Each framework derives one class from this.
class ModelDocument {
 public:
  virtual ~ModelDocument() = default;

  // Builds the core graph, with the inputs and outputs in the file's order, the weights as
  // variables, and an origin for each layer or node. A problem in a layer or node, such as a wrong
  // stored shape, is recorded as a fault of the graph. A problem with the options is thrown.
  virtual Program lower(const LowerOptions& options) const = 0;

  // Stores new weight values. They come from the graph that was lowered with these `options`.
  virtual void store_weights(std::span<const TrainedWeight> trained,
                             const LowerOptions& options) = 0;

  virtual StoredContents contents() const = 0;

  // The settings or attributes of the layer or node `name`, as an object. Null if there is none.
  virtual Json settings_of(std::string_view name) const = 0;

  // For each graph that the file holds, the names of its signatures.
  virtual std::vector<std::vector<std::string>> signatures() const;
  // Describes each signature with its inferred shapes, for `inspect` to list.
  virtual std::vector<GraphInfo> describe_graphs() const;
  // The names under which the framework returns the outputs. Empty if it returns a list.
  virtual std::vector<std::string> output_keys() const;

  // The file's other metadata, which is written back unchanged.
  Json metadata;

 protected:
  ModelDocument() = default;
  ModelDocument(const ModelDocument&) = default;
  ModelDocument(ModelDocument&&) = default;
  ModelDocument& operator=(const ModelDocument&) = default;
  ModelDocument& operator=(ModelDocument&&) = default;
};

}  // namespace trueshape
