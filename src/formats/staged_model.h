#pragma once

#include "base/output_folder.h"
#include "formats/model_file.h"

namespace trueshape {

// A model that is written out of sight, where it can be read back before commit() puts it in place.
class StagedModel {
 public:
  StagedModel(const ModelFile& model, const std::filesystem::path& path,
              const WeightStorage& storage);

  ModelFile read() const { return read_model(staged_); }
  // What commit() would replace.
  std::vector<std::filesystem::path> namesakes() const;
  void commit() { folder_.commit(); }

 private:
  std::filesystem::path home_;  // the folder that its files go into
  OutputFolder folder_;
  std::filesystem::path staged_;
};

}  // namespace trueshape
