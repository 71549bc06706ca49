// The options that several commands share.
#pragma once

#include "api/thread_limit.h"
#include "cli/command.h"
#include "trueshape/format.h"
#include "trueshape/model.h"

namespace trueshape::cli {

constexpr Option kInput{"--input", "[NAME=]FILE",
                        "data for one input: .npy, .npz, .csv, .json or an image", true};
constexpr Option kWeights{"--weights", "FILE",
                          "a Keras model's weights, where MODEL is its architecture"};
constexpr Option kScale{"--scale", "LOW:HIGH", "what an image's black and white become (0:255)"};
constexpr Option kTo{"--to", "FORMAT",
                     "keras_h5, keras_v3, tfjs_layers_model, saved_model, frozen_graph, meta_graph "
                     "or tfjs_graph_model"};
constexpr Option kThreads{"--threads", "N", "default: the cores that the process may use"};

// The parts have no spaces. An empty text has no parts.
std::vector<std::string> split_at_commas(std::string_view text);

// Appends --shape, --output, --signature and --tags to a command's own options.
std::vector<Option> with_model_options(std::vector<Option> own);
// Reads the options that with_model_options() adds, and --scale.
Options model_options(const Arguments& arguments);

// Loads the MODEL operand, with the weights of --weights if that is given.
Model load_model(const Arguments& arguments);

// The values of a flag that takes [NAME=]FILE.
std::vector<Data> data_of(const Arguments& arguments, std::string_view flag = kInput.flag);
// The values of a flag that takes [NAME=]DIMS.
std::vector<NamedShape> shapes_of(const Arguments& arguments, std::string_view flag);
std::optional<Format> target_format(const Arguments& arguments);
std::optional<int> threads_of(const Arguments& arguments);

}  // namespace trueshape::cli
