// One use of a TensorFlow op: all that its expansion is given.
#pragma once

#include <limits>
#include <string>

#include "core/ir/graph.h"
#include "frontends/tensorflow/attribute.h"

namespace trueshape::tensorflow {

class OpCall {
 public:
  static constexpr int64_t kLatestProducer = std::numeric_limits<int64_t>::max();

  // `op` and `attributes` must outlive the call.
  OpCall(Graph& graph, std::string_view op, Values inputs, const Attributes& attributes,
         int64_t producer = kLatestProducer)
      : graph_(graph),
        op_(op),
        inputs_(std::move(inputs)),
        attributes_(attributes),
        producer_(producer) {}

  // A call of another op with the same attributes.
  OpCall as(std::string_view op, Values inputs) const {
    return {graph_, op, std::move(inputs), attributes_, producer_};
  }

  Graph& graph() const { return graph_; }
  std::string_view op() const { return op_; }
  // The GraphDef version of whatever wrote the node.
  int64_t producer() const { return producer_; }

  const Values& inputs() const { return inputs_; }
  int input_count() const { return static_cast<int>(inputs_.size()); }
  // An input that the node lacks is a finding. A negative index counts from the end.
  Value input(int index = 0) const;
  Value operator[](int index) const { return input(index); }

  bool has(std::string_view name) const { return attributes_.contains(name); }
  // An attribute that has no default: its absence is a finding.
  const Attribute& attribute(std::string_view name) const;
  int64_t integer(std::string_view name) const { return attribute(name).integer(); }
  double real(std::string_view name) const { return attribute(name).real(); }
  std::string text(std::string_view name) const { return attribute(name).text(); }
  std::vector<int64_t> integers(std::string_view name) const { return attribute(name).integers(); }
  // A type that Trueshape lacks is an `unsupported-op` finding.
  DType dtype(std::string_view name) const;

  // Files omit attributes that have their default value, so pass TensorFlow's default as
  // `fallback`.
  bool flag(std::string_view name, bool fallback = false) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  double real(std::string_view name, double fallback) const;
  std::string text(std::string_view name, std::string_view fallback) const;
  DType dtype(std::string_view name, DType fallback) const;
  std::vector<int64_t> integers(std::string_view name, std::vector<int64_t> fallback) const;
  // These are empty, or of unknown rank, by default.
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  std::vector<DType> dtypes(std::string_view name) const;
  std::vector<DeclaredShape> shapes(std::string_view name) const;
  DeclaredShape shape(std::string_view name) const;

 private:
  Graph& graph_;
  std::string_view op_;
  Values inputs_;
  const Attributes& attributes_;
  int64_t producer_;
};

}  // namespace trueshape::tensorflow
