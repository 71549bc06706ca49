// A training's figures as text, as JSON and as a picture.
#pragma once

#include "io/containers/json.h"
#include "trueshape/training.h"

namespace trueshape::report {

// "loss 0.4213  accuracy 0.8750".
std::string describe_figures(const Figures& figures);

// {"loss": 0.42, "f1_score": [0.9, 0.1]}. What is not finite is null.
Json figures_json(const Figures& figures);
// {"loss": [per epoch]}.
Json history_json(std::span<const Figures> history);

// A chart for each figure, with its curve on the validation data beside it.
std::string plot_svg(std::span<const Figures> history);

// Whether the file is what history_json or plot_svg gives.
bool is_history(const Bytes& file);
bool is_plot(const Bytes& file);

}  // namespace trueshape::report
