// Sources that hold both an input and its labels, and labels that are the names of classes.
#pragma once

#include <optional>

#include "io/data/file.h"

namespace trueshape::train {

struct Labelled {
  // A table's other columns, or the first of `images`.
  data::Item input;
  std::vector<std::filesystem::path> images;
  Tensor labels;  // [samples], int64 or float64
  std::string label_source;
  // If the labels were names: those, in the order of their numbers.
  std::vector<std::string> classes;
  std::string description;
  std::vector<std::string> header;  // of a table, with the labels' column
};

// All number the classes alphabetically, or as `known` lists them unless that is empty.

// A subfolder for each class. The images are mixed, the same way every time, so that any run of
// them has all the classes. Each image that cannot be decoded is a finding.
Labelled read_image_folder(const std::filesystem::path& folder, std::span<const std::string> known,
                           int threads);

Labelled read_labelled_table(const std::filesystem::path& path, const std::string& column,
                             std::span<const std::string> known);

// Without an input. Nothing unless `labels` is a CSV column or a JSON list of words.
std::optional<Labelled> read_named_labels(const data::Item& labels, std::optional<int64_t> samples,
                                          std::span<const std::string> known);

}  // namespace trueshape::train
