// Finding convolutions and dense layers, and what can be fused into them.
#pragma once

#include <vector>

#include "engine/passes/fusion/chains.h"
#include "engine/passes/tuned/layer.h"

namespace trueshape::passes {

// A matched Layer, whose inputs still refer to the graph.
struct LayerMatch {
  Node* node = nullptr;  // the Conv, ConvTranspose or MatMul
  Value result;          // of the last node that it has absorbed
  Layer layer;
  std::vector<Use> parts;
  Use gate;
  Use residual;
  std::vector<Use> operands;

  Use weights() const { return {node, 1}; }
};

// Returns the layers in the order that they run. Each absorbs the scaling, bias, residual and clamp
// that follow it, and the concatenation or gating that precedes it.
std::vector<LayerMatch> match_layers(Fusion& fusion);

// Takes over the chain that reads the layer's result, if an epilogue can run it.
void absorb_chain(LayerMatch& match, Chains& chains);

// Joins depthwise layers with their neighbours, and schedules the replacement of all layers. The
// matches and the workspace must last until Fusion::apply().
void fuse_layers(Fusion& fusion, std::vector<LayerMatch>& matches, cpu::Workspace& workspace);

}  // namespace trueshape::passes
