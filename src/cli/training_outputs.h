#pragma once

#include "cli/console.h"
#include "cli/outputs.h"
#include "trueshape/training.h"

namespace trueshape::cli {

// The files that `train` writes. Obstacles to writing them are found before the first step, and a
// later failure never loses the trained weights.
class TrainingOutputs {
 public:
  // Throws if a path is taken, or cannot hold what is meant for it.
  TrainingOutputs(const Arguments& arguments, const Model& model, Console& console);

  // Writes the untrained model as the trained one will be written, but does not move it to its
  // destination. Throws if that fails.
  void dry_run(const Model& model) const;

  // Writes the checkpoint, if one is wanted. Training is to go on if that fails, so the finding is
  // only shown, and kept for finish().
  void keep_best(const Model& best);

  // Writes the model, the history and the plot, and adds any failures to the training's report.
  // Returns the model's path, or an empty path if the model could not be written anywhere.
  std::filesystem::path finish(Training& training);

 private:
  struct ModelOutput {
    std::filesystem::path path;
    Format format = Format::kKerasV3;
    bool overwrites = false;
  };

  ModelOutput plan_checkpoint(const Arguments& arguments, const Model& model) const;
  void require_separate_paths() const;
  bool is_checkpoint_the_output() const;
  ConvertOptions options_for(const ModelOutput& output) const;
  bool write(const Model& model, const ModelOutput& output, std::vector<Finding>& findings) const;
  std::filesystem::path write_elsewhere(const Model& model, std::string_view mark,
                                        std::vector<Finding>& findings) const;

  Console& console_;
  Options part_;
  std::optional<int> threads_;
  ModelOutput model_;
  ModelOutput checkpoint_;  // without a path if none is wanted
  std::filesystem::path history_;
  std::filesystem::path plot_;
  std::vector<Finding> checkpoint_faults_;
  std::optional<Model> unwritten_best_;
};

}  // namespace trueshape::cli
