// The values of a graph's variables and tables after loading. TensorFlow sets them by running the
// saver's restore op and the initialisers. Trueshape traces those ops instead, and evaluates only
// what a requested variable or table needs.
#pragma once

#include <memory>
#include <set>

#include "core/ops/array/lookup.h"
#include "frontends/tensorflow/flat_graph.h"

namespace trueshape::tensorflow {

constexpr std::string_view kTableInitializers =
    "InitializeTable InitializeTableV2 InitializeTableFromTextFile InitializeTableFromTextFileV2 "
    "LookupTableImport LookupTableImportV2";

// Whether it is a TensorFlow 1 variable, whose output is used as a tensor.
inline bool is_reference(const NodeDef& node) {
  return node.op == "VariableV2" || node.op == "Variable";
}

// Where in a checkpoint a variable lies.
struct CheckpointLocation {
  std::string key;
  // Empty, or for a part of a partitioned variable the whole shape and the part: "6 4 0,3:-".
  std::string slice;
};

class SavedState {
 public:
  SavedState(const Document& document, const MetaGraphDef& meta_graph, Library& library);
  ~SavedState();

  // The variable's key is its shared name, which is normally the name of its node.
  Variable variable(const NodeDef& node);
  std::optional<CheckpointLocation> place_of(const std::string& variable_key);
  // Whether only the saved object graph says where the variable's value is. This happens when
  // `tf.saved_model.save` saves Keras 3 variables, because its saver restores duplicates of them.
  bool is_missed_by_saver(const std::string& variable_key);
  std::shared_ptr<const ops::LookupTable> table(const NodeDef& node);

 private:
  struct Setup;
  // A node that fills a variable or a table.
  struct Initializer {
    Setup* setup = nullptr;
    int vertex = 0;
  };

  void follow_setup();
  void add_setup(Library& library, const std::vector<std::string>& roots);
  static std::optional<CheckpointLocation> restored_from(Initializer filler, int input);
  StoredTensor operand_of(Initializer filler, int input);
  StoredTensor read_checkpoint(const CheckpointLocation& place) const;
  std::pair<Tensor, Tensor> table_contents(const NodeDef& node);

  const Document& document_;
  const MetaGraphDef& meta_graph_;
  Library& library_;
  std::optional<Library> initializer_;
  std::vector<std::unique_ptr<Setup>> setups_;
  std::map<std::string, Initializer> fillers_;
  std::map<std::string, std::shared_ptr<const ops::LookupTable>> tables_;
  std::optional<std::set<std::string>> trainable_;
  std::optional<std::map<std::string, std::string>> captured_;  // checkpoint keys, by variable
};

}  // namespace trueshape::tensorflow
