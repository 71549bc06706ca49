#include "frontends/registry/foreign.h"

#include "core/base/fail.h"
#include "frontends/tensorflow/formats/tensorflow_proto.h"
#include "io/containers/npy.h"
#include "io/containers/zip.h"

namespace trueshape {
namespace {

bool has_at(std::string_view bytes, size_t offset, std::string_view mark) {
  return offset < bytes.size() && bytes.substr(offset).starts_with(mark);
}

// An ONNX ModelProto starts with its IR version, followed by its producer or its graph. A
// SavedModel starts in the same way, with version 1, so that case needs a closer look.
bool is_onnx(const Bytes& file) {
  const std::string_view bytes = file.view();
  constexpr std::string_view kSecondFields = "\x12\x1a\x22\x28\x32\x3a";
  return bytes.size() > 2 && bytes[0] == '\x08' && bytes[1] > 0 && bytes[1] < 32 &&
         kSecondFields.find(bytes[2]) != std::string_view::npos &&
         (bytes[1] > 1 || !tensorflow::sniff(file));
}

std::string_view identify_archive(const ZipArchive& archive) {
  const auto holds = [&](std::string_view suffix) {
    return std::ranges::any_of(archive.entries(), [&](const ZipArchive::Entry& entry) {
      return entry.name.ends_with(suffix);
    });
  };
  if (archive.find("config.json")) return {};
  if (holds("data.pkl") || holds("archive_format")) return "a PyTorch model";
  const auto is_array = [](const ZipArchive::Entry& entry) { return entry.name.ends_with(".npy"); };
  return holds(".npy") && std::ranges::all_of(archive.entries(), is_array) ? "NumPy data" : "";
}

std::string_view identify(const Bytes& file) {
  const std::string_view bytes = file.view();
  if (has_at(bytes, 4, "TFL3")) return "a TensorFlow Lite (.tflite) model";
  if (ZipArchive::has_signature(file)) return identify_archive(ZipArchive(file));
  if (bytes.starts_with("\x80\x02\x8a\x0a\x6c\xfc")) return "a PyTorch model";
  if (bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5) {
    return "a Python pickle, such as PyTorch writes";
  }
  if (has_at(bytes, 7, {"\0{\"", 3})) return "a safetensors file";
  if (bytes.starts_with("GGUF")) return "a GGUF model";
  if (has_npy_signature(file)) return "NumPy data";
  return is_onnx(file) ? "an ONNX model" : "";
}

}  // namespace

void reject_foreign_model(const Bytes& file) {
  const std::string_view kind = identify(file);
  if (kind.empty()) return;
  file.fail("this is {}; Trueshape reads TensorFlow, Keras and TensorFlow.js models", kind);
}

}  // namespace trueshape
