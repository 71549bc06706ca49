// A draft lowered with a free batch size, and the edits that might remove the old size from it.
#pragma once

#include "convert/batch/constants.h"
#include "convert/batch/reshapes.h"

namespace trueshape::converting {

// A constant input of a node that may hold the old batch size.
struct SuspectConstant {
  std::string node;
  size_t input = 0;
  BatchPattern pattern;
  // Whether other nodes compute the constant. Replacing it would lose the names of their weights.
  bool is_computed = false;
};

class RebatchTrial {
 public:
  RebatchTrial(GraphDraft draft, std::vector<InputAxis> axes, int64_t old_size);
  RebatchTrial(const RebatchTrial&) = delete;
  RebatchTrial& operator=(const RebatchTrial&) = delete;

  const GraphDraft& draft() const { return draft_; }
  // The "stuck" nodes, which work only at the old batch size. They are in running order, and each
  // is listed once for each of its demands.
  const std::vector<std::string>& stuck() const { return stuck_; }
  size_t fault_count() const { return lowered_.graph().faults().size(); }
  bool runs_before(const std::string& first, const std::string& second) const;
  std::optional<BatchLayout> place_in_output(size_t index) const;

  // The constants that the sizes of `node`'s operands come from, nearest first.
  std::vector<SuspectConstant> suspects_of(const std::string& node) const;

  // Each returns a new trial with one edit applied, or null if the edit does not apply.
  std::unique_ptr<RebatchTrial> with_reshape_freed(const std::string& node) const;
  std::unique_ptr<RebatchTrial> with_freed(const SuspectConstant& suspect,
                                           const std::string& stuck) const;
  std::unique_ptr<RebatchTrial> with_loose_hints() const;

 private:
  struct Site {
    const NodeDef* node = nullptr;
    const Function* function = nullptr;  // null for the main graph
  };

  Program lower_at(const ReportedDim& batch) const;
  void index();
  void find_stuck();
  std::optional<SuspectConstant> find_divisor(const Origin& origin) const;
  // The value of a node's input. Null for a list, a handle, or a variable of a loop.
  Value value_of(const std::string& node, size_t input) const;
  bool may_hold_old_size(Value value) const;
  std::vector<std::string> sources_of(const std::string& tensor) const;
  bool bind_batch_size(Emitter& out, const std::string& node, const std::string& stuck,
                       bool is_in_loop) const;
  std::unique_ptr<RebatchTrial> with_input(const std::string& node, size_t input,
                                           const std::string& stuck, bool needs_batch_size,
                                           FunctionRef<TensorRef(Emitter&)> emit) const;

  GraphDraft draft_;
  std::vector<InputAxis> axes_;
  Program lowered_;
  BatchSize batch_;
  std::unordered_map<std::string, Site> sites_;
  std::unordered_map<std::string, OriginId> origins_;
  // The node that calls each function, by the name of each of the function's arguments.
  std::unordered_map<std::string, std::string> callers_;
  std::map<std::string, ReshapeEdit> reshape_edits_;
  std::map<std::string, SuspectConstant> divisors_;
  std::vector<std::string> stuck_;
};

}  // namespace trueshape::converting
