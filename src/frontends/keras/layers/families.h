// The definitions of layers, with one function for each file of this folder that has any.
#pragma once

#include "frontends/keras/layer_definition.h"

namespace trueshape::keras {

LayerDefinitions activation_layers();
LayerDefinitions attention_layers();
LayerDefinitions augmentation_layers();
LayerDefinitions category_layers();
LayerDefinitions convolution_layers();
LayerDefinitions core_layers();
LayerDefinitions einsum_dense_layers();
LayerDefinitions embedding_layers();
LayerDefinitions image_layers();
LayerDefinitions lookup_layers();
LayerDefinitions merge_layers();
LayerDefinitions noise_layers();
LayerDefinitions normalization_layers();
LayerDefinitions op_layers();
LayerDefinitions pooling_layers();
LayerDefinitions recurrent_layers();
LayerDefinitions reshaping_layers();
LayerDefinitions spectrogram_layers();
LayerDefinitions time_distributed_layers();

constexpr LayerDefinitions (*kLayerFamilies[])() = {
    activation_layers,       attention_layers,   augmentation_layers,
    category_layers,         convolution_layers, core_layers,
    einsum_dense_layers,     embedding_layers,   image_layers,
    lookup_layers,           merge_layers,       noise_layers,
    normalization_layers,    op_layers,          pooling_layers,
    recurrent_layers,        reshaping_layers,   spectrogram_layers,
    time_distributed_layers,
};

}  // namespace trueshape::keras
