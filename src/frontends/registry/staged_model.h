// The one way by which a model gets onto the disk.
#pragma once

#include "core/base/output_folder.h"
#include "frontends/model_file.h"
#include "frontends/registry/model_location.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

// Whether a model that is in the way is replaced, or is a finding. Other files are never replaced.
enum class Overwrite : bool { kNo, kYes };

// A model that is written out of sight, where it can be read back before commit() puts it in place.
// Whatever would keep it from there is a finding of the constructor already.
class StagedModel {
 public:
  StagedModel(const ModelFile& model, const std::filesystem::path& path, Overwrite overwrite,
              const WeightStorage& storage = {});

  ModelFile read() const;
  void commit();

 private:
  struct Exchange {
    std::vector<std::string> outgoing;
    std::vector<std::string> incoming;
  };

  Exchange plan() const;
  // What the format's writer is given.
  std::filesystem::path staged_path() const;

  ModelLocation place_;
  Overwrite overwrite_;
  OutputFolder folder_;
};

// The files that writing a model of this format to `path` would replace, the main one first.
std::vector<std::filesystem::path> files_to_replace(Format format,
                                                    const std::filesystem::path& path);

}  // namespace trueshape
