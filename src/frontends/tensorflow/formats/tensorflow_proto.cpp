#include "frontends/tensorflow/formats/tensorflow_proto.h"

#include <algorithm>
#include <cctype>

#include "core/base/borrowed_files.h"
#include "core/base/model_files.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::tensorflow {
namespace {

using protobuf::Message;

// The first length-delimited field with this `number`, or as much of it as a truncated message
// holds.
std::string_view peek(std::string_view message, uint64_t number) {
  const auto take_varint = [&] {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !message.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(message.front());
      message.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  };
  while (!message.empty()) {
    const uint64_t tag = take_varint();
    const bool delimited = tag % 8 == 2;
    if (tag < 8 || (tag % 8 != 0 && !delimited)) break;
    const uint64_t value = take_varint();
    if (!delimited) continue;
    const std::string_view field = message.substr(0, std::min<uint64_t>(value, message.size()));
    if (tag / 8 == number) return field;
    message.remove_prefix(field.size());
  }
  return {};
}

bool is_op_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '>' || c == '.' || c == '-';
  });
}

bool is_graph(std::string_view message) {
  const std::string_view node = peek(message, 1);
  return !peek(node, 1).empty() && is_op_name(peek(node, 2));
}

bool is_meta_graph(std::string_view message) {
  const std::string_view first_listed_op = peek(peek(peek(message, 1), 2), 1);
  return is_graph(peek(message, 2)) || is_op_name(peek(first_listed_op, 1));
}

const protobuf::Type& type_of(Packaging packaging) {
  return schema()[packaging == Packaging::kSavedModel  ? "SavedModel"
                  : packaging == Packaging::kMetaGraph ? "MetaGraphDef"
                                                       : "GraphDef"];
}

bool is_text(const Bytes& file, Packaging packaging) {
  return type_of(packaging).find(protobuf::first_field_name(file.view())) != nullptr;
}

}  // namespace

std::optional<Packaging> sniff(const Bytes& file) {
  if (is_graph(file.view())) return Packaging::kFrozenGraph;
  if (is_meta_graph(file.view())) return Packaging::kMetaGraph;
  if (is_meta_graph(peek(file.view(), 2))) return Packaging::kSavedModel;
  for (const Packaging packaging :
       {Packaging::kFrozenGraph, Packaging::kMetaGraph, Packaging::kSavedModel}) {
    if (is_text(file, packaging)) return packaging;
  }
  return std::nullopt;
}

Document read_proto(const Bytes& file, Packaging packaging) {
  reject_failed_download(file);
  verify_before_use(file);
  Document document(packaging, file.file_name());
  const protobuf::Type& type = type_of(packaging);
  Message message =
      is_text(file, packaging) ? protobuf::from_text(type, file) : Message(type, file);
  if (packaging == Packaging::kSavedModel) {
    for (const Message& meta_graph : message.messages("meta_graphs")) {
      document.meta_graphs.push_back(decode_meta_graph(meta_graph));
    }
    document.rest = message.clear("meta_graphs");
  } else {
    document.meta_graphs.push_back(packaging == Packaging::kMetaGraph
                                       ? decode_meta_graph(message)
                                       : MetaGraphDef{.graph = decode_graph(message)});
  }
  if (document.meta_graphs.empty() || document.meta_graphs.front().graph.nodes.empty()) {
    file.fail("it holds no graph");
  }
  return document;
}

std::string write_proto(const Document& document, bool as_text) {
  Message message = document.rest;
  if (document.packaging == Packaging::kSavedModel) {
    for (const MetaGraphDef& meta_graph : document.meta_graphs) {
      message.add("meta_graphs", encode(meta_graph));
    }
  } else {
    const MetaGraphDef& only = document.meta_graphs.front();
    message = document.packaging == Packaging::kMetaGraph ? encode(only) : encode(only.graph);
  }
  std::string bytes = as_text ? protobuf::to_text(message) : message.encode();
  if (bytes.size() > std::numeric_limits<int32_t>::max()) {
    fail(Code::kBadFile, "the graph takes {} bytes, and TensorFlow reads at most 2 GiB",
         bytes.size());
  }
  return bytes;
}

}  // namespace trueshape::tensorflow
