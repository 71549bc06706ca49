#include "frontends/registry/read_model.h"

#include "core/base/model_files.h"
#include "frontends/keras/formats/part.h"
#include "frontends/keras/traced/annotations.h"
#include "frontends/registry/foreign.h"
#include "frontends/registry/formats.h"
#include "frontends/registry/model_search.h"
#include "io/containers/text_file.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// Follows folders and archives down to a model.
class ModelReader {
 public:
  explicit ModelReader(Part part) : part_(part) {}

  ModelFile read(const fs::path& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) return read_folder(Folder(path));
    if (!path.has_filename())
      fail_with_cause(path.string(), Code::kBadFile, "{}: no such folder", path.string());
    const Folder folder(path.parent_path());
    const std::string name = path.filename().string();
    for (const ModelFormat& format : known_formats()) {
      if (!format.main_file_for) continue;
      if (const auto main = format.main_file_for(folder, name)) return read_file(folder, *main);
    }
    return read_file(folder, name);
  }

 private:
  // This limit is needed because an archive can contain itself.
  static constexpr int kDeepestFolders = 16;

  ModelFile read_folder(const Folder& folder) {
    const std::string path = folder.path().string();
    if (++depth_ > kDeepestFolders) {
      fail(Code::kBadFile, "folders and archives are nested more than {} deep", kDeepestFolders);
    }
    if (const std::optional<FoundModel> found = find_model(folder)) {
      const auto& [name, format] = *found;
      if (format && !format->recognizes) {
        const Folder home = folder.home_of(name);
        return format->read({home, home.open(name), part_});
      }
      ModelFile model = read_file(folder, name);
      if (format && format->layout == FileLayout::kFolder) model.path = path;
      return model;
    }
    const std::vector<std::string> inner = folder.list().folders;
    if (inner.size() == 1) return read_folder(folder.inner(inner.front()));
    fail_with_cause(
        path, Code::kBadFile,
        "{} holds no saved_model.pb, model.json, config.json, checkpoint or other model", path);
  }

  ModelFile read_file(const Folder& parent, const std::string& name) {
    const Folder folder = parent.home_of(name);
    const Bytes file = folder.open(name);
    const fs::path path = file.file_name();
    if (file.size() == 0) file.fail("the file is empty");
    reject_utf16(file);
    reject_failed_download(file);
    // Archives are tested first, because an HDF5 file inside one may start at an offset where HDF5
    // allows its signature.
    if (Folder::is_archive(file)) {
      reject_foreign_model(file);
      ModelFile model = read_folder(Folder::of_archive(file));
      model.path = path;
      return model;
    }
    for (const ModelFormat& format : known_formats()) {
      if (format.recognizes && format.recognizes(file)) return format.read({folder, file, part_});
    }
    reject_foreign_model(file);
    file.fail("this is not a TensorFlow, Keras or TensorFlow.js model");
  }

  Part part_;
  int depth_ = 0;
};

ModelFile read_part(const fs::path& path, Part part) {
  try {
    ModelFile model = ModelReader(part).read(path);
    if (part != Part::kWhole && !holds_layers(model.format)) {
      fail(Code::kUnsupportedOp, "this is a {}, and only a Keras model's weights can come apart",
           name_of(model.format));
    }
    return model;
  } catch (Error& error) {
    // A JSON value or a protobuf field does not know which file it is in.
    if (Finding& finding = error.finding(); finding.cause.empty()) {
      finding.cause = path.string();
      finding.message = fmt::format("{}: {}", finding.cause, finding.message);
    }
    throw;
  }
}

}  // namespace

ModelFile read_stored_model(const fs::path& path) { return read_part(path, Part::kWhole); }

ModelFile read_model(const fs::path& path) {
  ModelFile model = read_stored_model(path);
  if (auto* layers = model.as<keras::Document>()) annotate_python_parts(*layers, path);
  return model;
}

ModelFile read_weights(const fs::path& path) { return read_part(path, Part::kWeights); }

ModelFile read_model(const fs::path& architecture, const fs::path& weights) {
  ModelFile model = read_part(architecture, Part::kArchitecture);
  const ModelFile stored = read_weights(weights);
  keras::Document& joined = *model.as<keras::Document>();
  joined = join_parts(std::move(joined), *stored.as<keras::Document>());
  const bool is_by_path = joined.keys == keras::WeightKeys::kByPath;
  model.format = stored.format == Format::kKerasH5 && is_by_path ? Format::kKerasV3 : stored.format;
  annotate_python_parts(joined, architecture);
  return model;
}

}  // namespace trueshape
