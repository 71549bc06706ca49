#include "cli/outputs.h"

#include "cli/options.h"
#include "core/base/file_extensions.h"
#include "core/base/os.h"
#include "core/base/output_file.h"

namespace trueshape::cli {
namespace {

namespace fs = std::filesystem;

// A model of several files has several names: its folder, its prefix, or the file that describes
// it.
std::vector<fs::path> aliases_of(const fs::path& path) {
  return {path,
          path / "model.json",
          path / "config.json",
          path / "saved_model.pb",
          path / "saved_model.pbtxt",
          path / "model.meta",
          path.string() + ".meta"};
}

bool name_the_same(const fs::path& first, const fs::path& second) {
  for (const fs::path& one : aliases_of(first)) {
    for (const fs::path& other : aliases_of(second)) {
      if (std::error_code absent; fs::equivalent(one, other, absent)) return true;
    }
  }
  return false;
}

std::vector<fs::path> inputs_of(const Arguments& arguments) {
  std::vector<fs::path> inputs = {arguments.operands.front()};
  for (const std::string_view flag :
       {"--weights", "--calibrate", "--input", "--label", "--sample-weight", "--validation-input",
        "--validation-label"}) {
    for (const Data& data : data_of(arguments, flag))
      inputs.push_back(std::get<fs::path>(data.source));
  }
  return inputs;
}

bool holds_something_else(const fs::path& path, const ResultKind& kind) {
  std::error_code absent;
  if (!fs::is_regular_file(path, absent) || fs::is_empty(path, absent)) return false;
  try {
    return !kind.is_one(os::map_file(path));
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

fs::path output_path(const Arguments& arguments, std::string_view flag) {
  const fs::path path = arguments.text(flag);
  if (path.empty()) fail_with_cause(flag, Code::kUsage, "{} must say where to write", flag);
  if (arguments.has(kForce.flag)) return path;
  for (const fs::path& input : inputs_of(arguments)) {
    if (!name_the_same(input, path)) continue;
    throw Error({.code = Code::kUsage,
                 .message = fmt::format("{} would overwrite {}, which this command reads", flag,
                                        input.string()),
                 .cause = std::string(flag),
                 .help = "choose another name"});
  }
  return path;
}

fs::path result_path(const Arguments& arguments, std::string_view flag, const ResultKind& kind) {
  if (!arguments.has(flag)) return {};
  const fs::path path = output_path(arguments, flag);
  require_extension(path, kind.extensions, kind.contents);
  if (!arguments.has(kForce.flag) && holds_something_else(path, kind)) {
    throw Error({.message = fmt::format("{} exists already, and does not hold {}", path.string(),
                                        kind.contents),
                 .cause = path.string(),
                 .help = "--force replaces it"});
  }
  const OutputFile trial(path);
  return path;
}

Format output_format(const Arguments& arguments, const fs::path& path, const Model& model) {
  if (const std::optional<Format> chosen = target_format(arguments)) return *chosen;
  return format_named_by(path, model).value_or(model.format());
}

}  // namespace trueshape::cli
