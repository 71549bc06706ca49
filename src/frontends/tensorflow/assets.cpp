#include "frontends/tensorflow/assets.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/base/from_chars.h"
#include "core/base/integers.h"
#include "core/base/model_files.h"
#include "io/containers/folder.h"

namespace trueshape::tensorflow {
namespace {

// The values of key_index and value_index that name no column.
constexpr int64_t kWholeLine = -2;
constexpr int64_t kLineNumber = -1;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start <= text.size(); start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
  return parts;
}

std::vector<std::string_view> lines_of(const Bytes& file) {
  std::vector<std::string_view> lines = split(file.view(), '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
  return lines;
}

template <class Number>
bool store_number(Tensor& column, int64_t row, std::string_view text) {
  Number number = 0;
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  const auto result = from_chars(text.data(), text.data() + text.size(), number);
  store(column, row, number);
  return result.ec == std::errc() && result.ptr == text.data() + text.size();
}

Tensor read_column(const Bytes& file, const std::vector<std::string_view>& lines,
                   const OpCall& settings, int64_t index, DType dtype) {
  if (dtype != DType::kString && !is_float(dtype) && !is_integer(dtype)) {
    fail(Code::kUnsupportedOp, "a text file cannot fill a table of {}", dtype);
  }
  const char delimiter = settings.text("delimiter", "\t")[0];
  const int64_t offset = settings.integer("offset", 0);
  Tensor column(dtype, {std::ssize(lines)});
  for (int64_t row = 0; row < column.size(); ++row) {
    if (lines[row].empty()) file.fail("line {} is empty", row + 1);
    std::string text =
        index == kLineNumber ? std::to_string(checked_add(row, offset)) : std::string(lines[row]);
    if (index != kLineNumber && index != kWholeLine) {
      const std::vector<std::string_view> cells = split(lines[row], delimiter);
      if (index < 0 || index >= std::ssize(cells))
        file.fail("line {} has no column {}", row + 1, index);
      text = cells[index];
    }
    if (dtype == DType::kString) {
      column.mutable_data<std::string>()[row] = std::move(text);
    } else if (!(is_float(dtype) ? store_number<double> : store_number<int64_t>)(column, row,
                                                                                 text)) {
      file.fail("line {}: `{}` is no {}", row + 1, text, dtype);
    }
  }
  return column;
}

std::string node_name(const Json& tensor_info) {
  const std::string& tensor = tensor_info.at("name").as_string();
  return tensor.substr(0, tensor.find(':'));
}

bool reads_text_files(const Document& document) {
  bool reads = false;
  const auto visit = [&](const NodeDef& node) {
    reads |= node.op.starts_with("InitializeTableFromTextFile");
  };
  for (const MetaGraphDef& meta_graph : document.meta_graphs)
    for_each_node(meta_graph.graph, visit);
  if (document.initializer) for_each_node(*document.initializer, visit);
  return reads;
}

}  // namespace

std::vector<Asset> assets_of(const MetaGraphDef& meta_graph) {
  std::vector<protobuf::Message> files = meta_graph.rest.messages("asset_file_def");
  if (files.empty()) {
    const auto collection = meta_graph.rest.lookup("collection_def", "saved_model_assets");
    for (const protobuf::Message& any : collection.message("any_list").messages("value")) {
      files.emplace_back(schema()["AssetFileDef"], any.bytes("value"));
    }
  }
  std::vector<Asset> assets;
  assets.reserve(files.size());
  for (const protobuf::Message& file : files) {
    assets.push_back({std::string(file.message("tensor_info").text("name")),
                      std::string(file.text("filename"))});
  }
  return assets;
}

// `fingerprint.pb` is left out, since it would not match a model that is written back.
Folder read_side_files(const Document& document, const Folder& home) {
  // Beside a model of another format, `assets` may belong to a whole website, so it is read only if
  // the graph needs it.
  if (document.packaging != Packaging::kSavedModel)
    return reads_text_files(document) ? home.snapshot(home.files_under("assets")) : Folder();
  std::vector<std::string> names = home.files_under("assets");
  std::ranges::move(home.files_under("assets.extra"), std::back_inserter(names));
  for (const char* name : {"keras_metadata.pb", "tfhub_module.pb"}) {
    if (home.has(name)) names.emplace_back(name);
  }
  return home.snapshot(names);
}

Bytes open_asset(const Document& document, std::string_view path) {
  return document.side_files.open(
      fmt::format("assets/{}", path.substr(path.find_last_of("/\\") + 1)));
}

std::pair<Tensor, Tensor> read_vocabulary(const Bytes& file, const OpCall& settings,
                                          DType key_dtype, DType value_dtype) {
  reject_failed_download(file);
  std::vector<std::string_view> lines = lines_of(file);
  if (const int64_t size = settings.integer("vocab_size", -1); size >= 0) {
    if (size > std::ssize(lines))
      file.fail("cut short: it has {} lines, and the table needs {}", lines.size(), size);
    lines.resize(size);
  }
  return {read_column(file, lines, settings, settings.integer("key_index"), key_dtype),
          read_column(file, lines, settings, settings.integer("value_index"), value_dtype)};
}

std::map<std::string, std::string> initialized_inputs(const Document& document) {
  std::map<std::string, std::string> tables;
  const Json& inputs = document.metadata["signature"]["inputs"];
  const Json& outputs = document.metadata["initializerSignature"]["outputs"];
  if (!inputs.is_object() || !outputs.is_object()) return tables;
  for (const auto& [input_key, input] : inputs.as_object()) {
    for (const auto& [output_key, output] : outputs.as_object()) {
      if (input.contains("resourceId") && input["resourceId"] == output["resourceId"]) {
        tables[node_name(input)] = node_name(output);
      }
    }
  }
  return tables;
}

}  // namespace trueshape::tensorflow
