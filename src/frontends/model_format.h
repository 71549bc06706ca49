// How one file format is recognised, read, found on the disk and written. A front end describes
// each of its formats in one ModelFormat, and registry/formats.cpp lists them all.
#pragma once

#include "frontends/folder_survey.h"
#include "frontends/model_file.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

// The part of a model to read. A Keras model's architecture and weights may be in two files.
enum class Part : uint8_t { kWhole, kArchitecture, kWeights };

struct ModelSource {
  const Folder& folder;  // through which any other file must be opened
  const Bytes& file;     // the main file
  Part part;
};

// What the path of a model stands for.
enum class FileLayout : uint8_t {
  kFile,
  kFileOrUnpacked,  // one file, or a folder with that file's unpacked contents
  kFileWithParts,   // a folder, or a main file of any name with its parts beside it
  kPrefix,          // a prefix that all the model's file names share, or a folder
  kFolder,          // a folder, in which the names are fixed
};

constexpr bool is_one_file(FileLayout layout) {
  return layout == FileLayout::kFile || layout == FileLayout::kFileOrUnpacked;
}

// Only the id, the name, `recognizes` and `read` must be given.
struct ModelFormat {
  // Returns the main files of the models in a folder, of which there should be one.
  using Finder = FileNames (*)(const Folder& folder);

  Format id = Format::kKerasH5;
  std::string_view name;
  // Whether programs give the inputs and take the outputs by position rather than by name.
  bool is_called_by_position = false;

  // Looks only at the start of the file. Null for a format that only the `find_` functions detect.
  bool (*recognizes)(const Bytes& file) = nullptr;
  // Formats that can be told apart only by parsing share one reader, so the result names the
  // format.
  ModelFile (*read)(const ModelSource& source) = nullptr;

  // Writes into a folder that exists and is empty. `path` is the main file, or ends in a slash
  // where the model is a folder with fixed names. It is null for a format that is only read.
  void (*write)(const ModelDocument& document, const std::filesystem::path& path,
                const WeightStorage& storage) = nullptr;
  // Builds a document from a core graph that has no faults, so that any model can be converted to
  // this format. The Keras and TensorFlow formats have their own converters, in src/convert.
  AnyDocument (*from_program)(const Program& program) = nullptr;

  FileLayout layout = FileLayout::kFile;
  // Any of these extensions selects the format in an output path, and core/base/file_extensions.cpp
  // must list them all. The search for a single-file model in a folder uses only `extensions`.
  std::vector<std::string_view> extensions;
  std::vector<std::string_view> rare_extensions;

  // The rest is for models of several files.

  // The name that the main file has in a folder.
  std::string_view main_file;
  // Files beside the main file that are not models, whatever their extensions suggest.
  std::vector<std::string_view> side_files;
  // The name prefixes of the files that training never changes.
  std::vector<std::string_view> constant_files;
  // A subfolder whose files belong to the model, though nothing in the model names them.
  std::string_view extras_folder;

  // A folder is searched in these three rounds, and each round tries every format.
  Finder find_by_name = nullptr;
  Finder find_by_content = nullptr;
  Finder find_as_last_resort = nullptr;
  // The main file that a user means by `name`, if that is a prefix or another of the model's files.
  std::optional<std::string> (*main_file_for)(const Folder& folder,
                                              const std::string& name) = nullptr;

  // These list the files to remove when a model is replaced: the main file first, or nothing if
  // there is no such model. The first is for a model that is named by its folder, and the second
  // for a model that is named by its main file.
  FileNames (*files_of_folder)(const FolderSurvey& survey) = nullptr;
  FileNames (*files_of_main)(const FolderSurvey& survey, const std::string& main) = nullptr;
};

}  // namespace trueshape
