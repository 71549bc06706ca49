#include "engine/passes/fusion/fuse.h"

#include "engine/passes/fusion/attention.h"
#include "engine/passes/fusion/chains.h"
#include "engine/passes/fusion/layer_norms.h"
#include "engine/passes/fusion/layers.h"
#include "engine/passes/fusion/products.h"

namespace trueshape::passes {

void fuse(Graph& graph, cpu::Workspace& workspace) {
  // The matchers that save the most time run first, so that they get the first choice of nodes.
  Fusion fusion(graph);
  fuse_attention(fusion);
  std::vector<LayerMatch> layers = match_layers(fusion);
  fuse_products(fusion);
  fuse_layer_norms(fusion);
  Chains chains(fusion);
  for (LayerMatch& layer : layers) absorb_chain(layer, chains);
  fuse_layers(fusion, layers, workspace);
  chains.fuse_remaining();
  fusion.apply();
}

}  // namespace trueshape::passes
