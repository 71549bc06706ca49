// The layers that replace one Lambda, while they are put together.
#pragma once

#include <stdexcept>

#include "convert/layers/dialect.h"
#include "frontends/keras/lambda/tracer.h"

namespace trueshape::converting {

using keras::Source;
using keras::lambda::Step;
using Sources = std::vector<Source>;

// The target cannot express something. The text names it: "`tf.math.sqrt`".
struct NoEqual : std::runtime_error {
  using std::runtime_error::runtime_error;
  explicit NoEqual(const Step& step);
};

// One call of a new layer. Its sources are earlier parts of the same network.
struct Part {
  LayerDescription description;
  Layer::Kind kind = Layer::Kind::kBuiltIn;
  std::vector<keras::Nested<Source>> arguments;
  keras::Nested<Source> keywords;
  size_t output_count = 1;
};

class Network {
 public:
  explicit Network(Generation target) : target_(target) {}

  Generation target() const { return target_; }
  const std::vector<Part>& parts() const { return parts_; }

  Sources add(Part part);
  // Adds an ordinary layer that computes in `dtype`.
  Source add(LayerDescription description, const Sources& inputs, DType dtype = DType::kFloat32);

  // Says which output of a part has a value of the Lambda's trace, or why none has. That is no
  // failure until something needs the value.
  void define(Value value, Source source) { sources_.try_emplace(value.id(), source); }
  void define(Value value, const NoEqual& lack) { lacks_.try_emplace(value.id(), lack.what()); }
  bool has(Value value) const { return sources_.contains(value.id()); }
  // Throws NoEqual.
  Source source_of(Value value) const;

 private:
  Generation target_;
  std::vector<Part> parts_;
  std::map<int, Source> sources_;
  std::map<int, std::string> lacks_;
};

// Adds a Reshape layer from `x` to the shape of `result`. That must have the batch of `x`, and at
// most one other size that is free. `x` is at `source`.
Source add_reshape(Network& network, Source source, Value x, const Shape& result);

}  // namespace trueshape::converting
