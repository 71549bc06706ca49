#include "io/data/file.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/base/model_files.h"
#include "core/base/os.h"
#include "io/containers/image/image.h"
#include "io/containers/json_tensor.h"
#include "io/containers/npy.h"
#include "io/containers/text_file.h"
#include "io/containers/zip.h"

namespace trueshape::data {
namespace {

// Files that people give by mistake, and what to do about each.
constexpr auto kOtherFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\x80", "a Python pickle, which can run code and is never loaded; save it with numpy.save"},
    {"\x1f\x8b", "compressed with gzip; unpack it first"},
    {"\x89HDF", "an HDF5 file; save its arrays with numpy.savez"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"},
    {"PAR1", "a Parquet table; save it as CSV"},
    {"RIFF", "a WAV or AVI file; save its samples as an array"},
    {"II*", "a TIFF image; save it as PNG"},
});

Item array_item(const Bytes& file, const std::string& name, Tensor tensor) {
  const std::string source(file.file_name());
  return {.name = name,
          .source = name.empty() ? source : fmt::format("{}[{}]", source, name),
          .tensor = std::move(tensor),
          .file = file};
}

std::vector<Item> read_archive(const Bytes& file) {
  std::vector<Item> items;
  for (const NamedArray& array : read_npz(file)) {
    items.push_back(array_item(file, array.name, array.tensor));
  }
  if (items.empty()) {
    file.fail("{}", ZipArchive(file).find("xl/workbook.xml") ? "an Excel workbook; save it as CSV"
                                                             : "a zip archive with no .npy array");
  }
  return items;
}

// [{"a": 1}, {"a": 2}] becomes {"a": [1, 2]}.
Json records_to_columns(const Json::Array& records) {
  Json::Object columns;
  std::unordered_map<std::string_view, size_t> places;
  for (const auto& [key, value] : records[0].as_object()) {
    if (places.emplace(key, columns.size()).second)
      columns.emplace_back(key, Json::Array(records.size()));
  }
  for (size_t row = 0; row < records.size(); ++row) {
    if (!records[row].is_object()) continue;
    for (const auto& [key, value] : records[row].as_object()) {
      if (const auto place = places.find(key); place != places.end())
        columns[place->second].second.as_array()[row] = value;
    }
  }
  return columns;
}

std::vector<Item> read_json(const Json& json, const Bytes& file) {
  // Requests to TensorFlow Serving.
  if (json["instances"].is_array()) return read_json(json["instances"], file);
  if (json["inputs"].is_object()) return read_json(json["inputs"], file);
  if (json.is_array() && !json.as_array().empty() && json.at(0).is_object()) {
    return read_json(records_to_columns(json.as_array()), file);
  }
  if (!json.is_object()) return {array_item(file, "", tensor_from_json(json, file, ""))};
  std::vector<Item> items;
  for (const auto& [name, lists] : json.as_object()) {
    items.push_back(array_item(file, name, tensor_from_json(lists, file, name)));
  }
  if (items.empty()) file.fail("the JSON object has no members");
  return items;
}

bool looks_like_json(std::string_view text) {
  // These are not valid, but the JSON parser is the one to say so.
  if (text.starts_with("```json") || text.starts_with("//"))
    return text.find_first_of("[{") < text.size();
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && (text[start] == '[' || text[start] == '{');
}

}  // namespace

void refuse_other(const Item& item) {
  const Bytes& file = item.file;
  for (const auto& [signature, advice] : kOtherFormats) {
    if (file.view().starts_with(signature)) file.fail("{}", advice);
  }
  reject_utf16(file);
  file.fail("not .npy, .npz, CSV, JSON, PNG, JPEG, GIF, BMP or WebP");
}

std::vector<Item> read_file(const std::filesystem::path& path) {
  return read_file(os::map_file(path));
}

std::vector<Item> read_file(const Bytes& file) {
  const auto unread = [&](Item::Kind kind) {
    return Item{.kind = kind, .source = std::string(file.file_name()), .file = file};
  };
  if (file.size() == 0) file.fail("the file is empty");
  if (has_npy_signature(file)) return {array_item(file, "", read_npy(file))};
  if (ZipArchive::has_signature(file)) return read_archive(file);
  if (image_format_of(file.view())) return {unread(Item::Kind::kImage)};
  if (!looks_like_text(file.view())) return {unread(Item::Kind::kOther)};
  reject_failed_download(file);
  if (looks_like_json(unchecked_text(file).view())) {
    return read_json(Json::parse(decode_text(file)), file);
  }
  return {unread(Item::Kind::kTable)};
}

}  // namespace trueshape::data
