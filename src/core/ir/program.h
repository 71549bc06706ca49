// A model lowered to the core: what tensorflow::lower and keras::lower return.
#pragma once

#include <memory>
#include <string>

#include "core/ir/graph.h"
#include "core/ir/name_index.h"

namespace trueshape {

// An input that the user has named. In a graph it may be any tensor, which cuts the graph there.
struct Feed {
  std::string name;
  // Replaces the declared shape. Sizes that are strings become symbols of that name.
  ReportedShape shape;
  // The dtype of the data, if there is data. It is used for a cut whose dtype cannot be derived.
  DType dtype = DType::kUnknown;
};

struct LowerOptions {
  std::vector<Feed> feeds;
  // Signature keys, layers or tensors. None means the model's own outputs.
  std::vector<std::string> outputs;
  std::string signature;
  std::vector<std::string> tags;
  // Batch norm and dropout act as in training, and trainable variables are marked as changing.
  bool training = false;
};

struct Port {
  std::string name;
  // Other names that a user may give for it, such as those of its node and its tensor.
  std::vector<std::string> aliases;
  Value value;

  // Whether `wanted` is the name or an alias, with or without ":0".
  bool answers_to(std::string_view wanted) const;
};

// An input as the model's file describes it.
struct InputDeclaration {
  std::string name;
  std::vector<std::string> aliases;
  DType dtype = DType::kFloat32;
  // -1 for a free size; empty if not even the rank is declared.
  std::optional<Extents> shape;
  // Whether Keras's rules apply: all inputs share one batch size, and the data may lack a last axis
  // of size 1 or have an extra one.
  bool is_keras_batch = false;
  // Whether the sizes are only those that the model was built with, so that data may have others.
  bool takes_other_sizes = false;
};

struct Input : Port {
  InputDeclaration declared;
};

// One axis of one input: what a bit of Lineage::input_axes stands for.
struct InputAxis {
  int input = 0;
  int axis = 0;
};

class Program {
 public:
  explicit Program(LowerOptions options);

  const LowerOptions& options() const { return options_; }
  Graph& graph() const { return *graph_; }
  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const std::vector<InputAxis>& input_axes() const { return input_axes_; }

  // Adds the next input, with the shape of the feed that names it or else the declared one.
  // Call it in the model's order, outside any block.
  Value add_input(InputDeclaration declared);
  // Adds the next output, under the name that the user asked for it by.
  void add_output(Port output);

 private:
  Shape input_shape(const InputDeclaration& declared, const Feed* feed);
  Dim named_size(const std::string& name);

  LowerOptions options_;
  NameIndex feeds_;
  std::unique_ptr<Graph> graph_;
  std::vector<Input> inputs_;
  std::vector<Port> outputs_;
  std::vector<InputAxis> input_axes_;
  std::map<std::string, Dim, std::less<>> named_sizes_;
};

}  // namespace trueshape
