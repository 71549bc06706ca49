#include "formats/saved_model.h"

#include "base/os.h"
#include "formats/tensorflow_proto.h"

namespace trueshape {

namespace fs = std::filesystem;

std::optional<fs::path> find_saved_model(const fs::path& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (std::error_code unreadable; fs::exists(folder / name, unreadable)) return folder / name;
  }
  return std::nullopt;
}

tensorflow::Document read_saved_model(const fs::path& path) {
  const fs::path file = find_saved_model(path).value_or(path);
  auto document = read_proto(os::map_file(file), tensorflow::Packaging::kSavedModel);
  const fs::path variables = file.parent_path() / "variables";
  if (std::error_code unreadable; fs::exists(variables / "variables.index", unreadable)) {
    document.checkpoint = checkpoint::read_bundle(variables / "variables");
  }
  return document;
}

}  // namespace trueshape
