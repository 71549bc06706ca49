// The targets that read one kind of file from memory.
#include <stdexcept>

#include "frontends/tensorflow/document.h"
#include "fuzz/tar_writer.h"
#include "fuzz/targets.h"
#include "io/containers/checkpoint/bundle.h"
#include "io/containers/checkpoint/crc32c.h"
#include "io/containers/checkpoint/table.h"
#include "io/containers/csv/table.h"
#include "io/containers/hdf5/reader.h"
#include "io/containers/image/codecs.h"
#include "io/containers/npy.h"
#include "io/containers/protobuf/example.h"
#include "io/containers/protobuf/text_formats.h"
#include "io/containers/wav.h"
#include "io/containers/zip.h"
#include "io/data/fit.h"

namespace trueshape::fuzz {
namespace {

// Copying a tensor shows the sanitizer whether all of its elements are there.
void touch(const Tensor& tensor) {
  if (tensor) tensor.clone();
}

void fit_each_way(const data::Item& item, std::initializer_list<data::TensorSpec> ways) {
  for (const data::TensorSpec& wanted : ways)
    attempt([&] { touch(data::fit(item, wanted).tensor); });
}

void walk(const Folder& folder, int depth) {
  const Folder::Listing listing = folder.list();
  for (const std::string& name : listing.files) {
    attempt([&] {
      const Bytes file = folder.open(name);
      if (depth > 0 && Folder::is_archive(file)) walk(Folder::of_archive(file), depth - 1);
    });
  }
  for (const std::string& name : listing.folders) {
    if (depth > 0) walk(folder.inner(name), depth - 1);
  }
}

// A table of one block, with true checksums. The last byte of `block` says how it is compressed.
std::string table_around(std::string_view block) {
  const auto append_varint = [](std::string& out, size_t number) {
    for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
    out += static_cast<char>(number);
  };
  std::string file;
  const auto append_block = [&](std::string_view contents) {
    std::string handle;
    append_varint(handle, file.size());
    append_varint(handle, contents.size() - 1);
    append_number(file.append(contents), checkpoint::masked(checkpoint::crc32c(contents)));
    return handle;
  };
  const std::string data = append_block(block);
  // One entry with an empty key, no restarts, and no compression.
  const std::string index = std::string{0, 0, static_cast<char>(data.size())} + data;
  std::string footer = std::string(2, '\0') + append_block(index + std::string(5, '\0'));
  footer.resize(40);
  append_number(footer, uint64_t{0xdb4775248b80fb57});
  return file + footer;
}

void read_graph_def(const protobuf::Message& message) {
  const tensorflow::GraphDef graph = tensorflow::decode_graph(message);
  for_each_node(graph, [](const tensorflow::NodeDef& node) {
    if (const auto* value = node.find("value")) attempt([&] { touch(value->tensor().read()); });
  });
  to_text(message);
  to_json(message);
}

}  // namespace

void fuzz_archive(const Bytes& input) {
  if (Folder::is_archive(input)) walk(Folder::of_archive(input), 3);
  if (!ZipArchive::has_signature(input)) return;
  for (const NamedArray& array : read_npz(input)) touch(array.tensor);
}

// An index, or its one block so that no checksum is in the way. It is its own shard too.
void fuzz_checkpoint(const Bytes& input) {
  const bool is_whole = input.size() == 0 || checkpoint::is_table(input);
  const Bytes index = is_whole ? input : Bytes("input", table_around(input.view()));
  const Bytes files("input", write_tar({{"x.index", index}, {"x.data-00000-of-00001", input}}));
  for (const auto& entry : checkpoint::read_bundle(Folder::of_archive(files), "x").tensors) {
    attempt([&] { touch(entry.second.read()); });
  }
}

// JSON, CSV and .npy.
void fuzz_data(const Bytes& input) {
  for (const data::Item& item : data::read_file(input)) {
    fit_each_way(item, {{"x", DType::kFloat32, {{"batch", "steps", 2}}},
                        {"x", DType::kInt32, {{"batch"}}},
                        {"x", DType::kString}});
    if (item.kind != data::Item::Kind::kTable) continue;
    csv::read_names(input);
    csv::read_numbers(input, "-1");
  }
  if (!input.view().starts_with('{')) return;
  const std::string written = Json::parse(input).dump();
  if (Json::parse(Bytes("written", written)).dump() != written) {
    throw std::logic_error("JSON changes each time that it is written");
  }
}

void fuzz_hdf5(const Bytes& input) {
  const auto read = [](const hdf5::Object& object) {
    for (const std::string& name : object.attribute_names()) {
      attempt([&] { touch(*object.attribute(name)); });
    }
    if (object.is_dataset()) attempt([&] { touch(object.data().read()); });
  };
  const hdf5::Object root = hdf5::Object::open(input);
  read(root);
  root.visit(read);
}

// Images, their EXIF data, and WAV.
void fuzz_media(const Bytes& input) {
  image::exif_orientation(input.view());
  const std::optional<ImageFormat> format = image_format_of(input.view());
  if (!format) {
    touch(decode_wav(input).samples);
    return;
  }
  if (has_frames(*format)) attempt([&] { touch(decode_frames(input)); });
  attempt([&] { touch(decode_image(input, {.channels = 2, .dtype = DType::kUInt16})); });
  fit_each_way({.kind = data::Item::Kind::kImage, .file = input},
               {{"x", DType::kFloat32, {{1, 3, 5, 7}}}});
}

// A GraphDef in each of its three spellings, or an Example.
void fuzz_protobuf(const Bytes& input) {
  const protobuf::Type& type = tensorflow::schema()["GraphDef"];
  if (input.view().starts_with('{')) {
    read_graph_def(from_json(type, Json::parse(input), "input"));
  } else if (type.find(protobuf::first_field_name(input.view()))) {
    read_graph_def(from_text(type, input));
  } else {
    for (const DType dtype : {DType::kFloat32, DType::kInt64, DType::kString}) {
      attempt([&] { touch(protobuf::Example(input).feature(name_of(dtype), dtype)); });
    }
    read_graph_def(protobuf::Message(type, input));
  }
}

}  // namespace trueshape::fuzz
