#include "core/base/file_extensions.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "core/base/fail.h"

namespace trueshape {
namespace {

// The first match wins, so ".weights.h5" must come before ".h5".
constexpr auto kKnownExtensions = std::to_array<std::string_view>(
    {// TensorFlow's and Keras's
     ".weights.h5", ".h5", ".hdf5", ".hdf", ".keras", ".pb", ".pbtxt", ".pb.txt", ".meta", ".ckpt",
     ".index", ".tflite", ".lite", ".litertlm", ".tfrecord",
     // other frameworks'
     ".onnx", ".ort", ".pt", ".pt2", ".pte", ".pth", ".torchscript", ".safetensors", ".gguf",
     ".mlmodel", ".mlpackage", ".mlmodelc", ".engine", ".trt", ".caffemodel", ".pmml", ".msgpack",
     // data
     ".json", ".jsonl", ".ndjson", ".npy", ".npz", ".csv", ".tsv", ".xls", ".xlsx", ".ods",
     ".parquet", ".feather", ".arrow", ".mat", ".pkl", ".pickle", ".joblib", ".bin", ".db",
     ".sqlite", ".xml", ".yaml", ".yml", ".toml",
     // archives
     ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar",
     // pictures, sound and text
     ".svg", ".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".pdf", ".eps",
     ".wav", ".mp3", ".mp4", ".html", ".htm", ".txt", ".md", ".sarif",
     // programs
     ".py", ".ipynb", ".js", ".mjs", ".ts", ".wasm", ".c", ".cc", ".cpp", ".h", ".so"});

}  // namespace

std::string_view known_extension(const std::filesystem::path& path) {
  std::string name = path.filename().string();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto found = std::ranges::find_if(
      kKnownExtensions, [&](std::string_view extension) { return name.ends_with(extension); });
  return found == kKnownExtensions.end() ? std::string_view() : *found;
}

void require_extension(const std::filesystem::path& path,
                       const std::vector<std::string_view>& extensions, std::string_view contents) {
  const std::string_view extension = known_extension(path);
  if (extension.empty() || std::ranges::count(extensions, extension) > 0) return;
  throw Error({.code = Code::kUsage,
               .message = fmt::format("{}: Trueshape does not write {} as a {} file", path.string(),
                                      contents, extension),
               .cause = path.string(),
               .help = fmt::format("end the name in {}", fmt::join(extensions, " or "))});
}

}  // namespace trueshape
