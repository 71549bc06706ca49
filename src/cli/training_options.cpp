#include "cli/training_options.h"

#include <algorithm>
#include <cmath>

#include "cli/options.h"
#include "core/base/fail.h"
#include "core/base/from_chars.h"

namespace trueshape::cli {
namespace {

// Splits the flag's values at commas, except for values that are JSON.
std::vector<std::string> listed(const Arguments& arguments, std::string_view flag) {
  std::vector<std::string> all;
  for (const std::string& word : arguments.all(flag)) {
    const bool is_json = word.starts_with('{') || word.starts_with('[');
    std::ranges::move(is_json ? std::vector{word} : split_at_commas(word), std::back_inserter(all));
  }
  return all;
}

std::map<int64_t, double> class_weights_of(const Arguments& arguments) {
  std::map<int64_t, double> weights;
  for (const std::string& entry : listed(arguments, "--class-weight")) {
    const char* end = entry.data() + entry.size();
    int64_t number = 0;
    double weight = -1;
    const auto [sign, error] = std::from_chars(entry.data(), end, number);
    if (error != std::errc() || sign == end || *sign != '=' ||
        from_chars(sign + 1, end, weight).ptr != end || !std::isfinite(weight) || weight < 0) {
      fail_with_cause("--class-weight", Code::kUsage,
                      "--class-weight takes pairs such as 0=1,1=2.5, not `{}`", entry);
    }
    weights[number] = weight;
  }
  return weights;
}

}  // namespace

std::vector<Option> with_label_options(std::vector<Option> own) {
  own.insert(own.end(),
             {
                 {"--label", "[NAME=]FILE", "labels for one output", true},
                 {"--label-column", "NAME",
                  "the column of a CSV input that holds the labels, or its number"},
                 {"--sample-weight", "[NAME=]FILE",
                  "a weight for each sample, in all losses or in one", true},
                 {"--loss", "LOSS", "a Keras name, or Keras's JSON; default: the model's own"},
                 {"--metrics", "A,B", "likewise", true},
             });
  return own;
}

std::vector<Option> with_training_options(std::vector<Option> own) {
  own = with_label_options(std::move(own));
  own.insert(
      own.end(),
      {
          {"--optimizer", "OPTIMIZER", "likewise; it starts without the saved state"},
          {"--learning-rate", "X", "replace the optimizer's rate or schedule"},
          {"--class-weight", "CLASS=X,...", "weigh the samples of these classes", true},
          {"--freeze", "GLOB", "keep these layers, or these weights of a graph, as they are", true},
          {"--classes", "N", "replace the last layer by a new one with N units"},
      });
  return own;
}

bool asks_about_training(const Arguments& arguments) {
  // A folder of images holds its own labels.
  const auto is_folder = [](const Data& input) {
    std::error_code absent;
    return std::filesystem::is_directory(std::get<std::filesystem::path>(input.source), absent);
  };
  return std::ranges::any_of(data_of(arguments), is_folder) ||
         std::ranges::any_of(with_training_options({}),
                             [&](const Option& option) { return arguments.has(option.flag); });
}

Samples samples_of(const Arguments& arguments) {
  return {data_of(arguments), data_of(arguments, "--label"), data_of(arguments, "--sample-weight"),
          arguments.text("--label-column")};
}

Objective objective_of(const Arguments& arguments) {
  return {.loss = arguments.text("--loss"),
          .optimizer = arguments.text("--optimizer"),
          .metrics = listed(arguments, "--metrics"),
          .learning_rate = arguments.number("--learning-rate"),
          .class_weights = class_weights_of(arguments),
          .frozen = arguments.all("--freeze"),
          .classes = arguments.integer("--classes")};
}

}  // namespace trueshape::cli
