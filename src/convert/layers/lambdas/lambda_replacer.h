// Writes Lambdas as layers that hold no Python, so that any consumer loads them.
#pragma once

#include <set>

#include "convert/layers/configuration.h"
#include "convert/layers/lambdas/replacement.h"
#include "frontends/keras/lower.h"

namespace trueshape::converting {

class LambdaReplacer {
 public:
  // The new layers are kept in `result`. A Lambda that has to stay gets a finding there.
  LambdaReplacer(const keras::Document& source, const LowerOptions& part, Generation target,
                 Configuration& result);

  // `wiring` is that of `model`.
  keras::Wiring replace_in(const Layer& model, const keras::Wiring& wiring);
  // For a Lambda that another layer wraps.
  std::optional<LayerDescription> as_one_layer(const Layer& wrapper, const Layer& lambda);

  // Whether the layer is a new one, and so is already described as the target needs it.
  bool has_made(const Layer& layer) const { return made_.contains(&layer); }

 private:
  // A replacement, and the layer of each of its parts.
  struct Installed {
    Replacement replacement;
    std::vector<const Layer*> layers;
  };

  std::optional<Replacement> find(const Layer& owner, const keras::Call& call);
  Replacement find_or_throw(const Layer& owner, const keras::Call& call);
  Replacement for_use(const keras::Call& call, const Origin& use);
  Installed install(const Layer& lambda, Replacement replacement, std::set<std::string>& names);

  const keras::Document& source_;
  Generation target_;
  Configuration& result_;
  keras::Lowered lowered_;
  // Each Lambda is traced again in this graph, from inputs of the types that it has in `lowered_`.
  keras::Lowered scratch_;
  // In Keras 3, a Rescaling would pass on a mask that the Lambda dropped.
  bool may_rescale_;
  std::set<const Layer*> made_;
};

// Whether `model` has a Lambda at any depth.
bool has_lambdas(const Layer& model);

}  // namespace trueshape::converting
