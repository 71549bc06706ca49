// The plainest form that every HDF5 library since 1.8 reads: a version 0 superblock, version 1
// headers, contiguous datasets, and groups whose links are messages, which needs no B-trees.

#include "io/containers/hdf5/writer.h"

#include <algorithm>
#include <utility>

#include "core/base/integers.h"
#include "core/base/output_file.h"
#include "io/containers/hdf5/format.h"
#include "io/containers/hdf5/type_messages.h"
#include "io/containers/numbers.h"

namespace trueshape::hdf5 {
namespace {

constexpr uint64_t kSuperblockSize = 96;
constexpr uint64_t kLargest16 = 0xffff;
constexpr int kDeepestGroups = 256;

std::string padded(std::string text) {
  text.resize(padded_to_8(text.size()));
  return text;
}

class HeaderBuilder {
 public:
  // If the message does not fit, the finding calls it `name`.
  void add(MessageType type, const std::string& body, std::string_view name = {}) {
    if (padded_to_8(body.size()) > kLargest16 || ++count_ > kLargest16) {
      fail(Code::kBadFile, "`{}` is past what one group or attribute of an HDF5 file can hold",
           name.substr(0, 80));
    }
    append_numbers<uint16_t>(messages_,
                             {static_cast<uint64_t>(type), padded_to_8(body.size()), 0, 0});
    messages_ += padded(body);
  }

  std::string finish() const {
    std::string header;
    append_numbers<uint16_t>(header, {1, count_});               // version
    append_numbers<uint32_t>(header, {1, messages_.size(), 0});  // one link leads here
    return header + messages_;
  }

 private:
  std::string messages_;
  uint64_t count_ = 0;
};

std::string link_message(const std::string& name, uint64_t address) {
  constexpr uint8_t kUtf8NameOf16BitLength = 0x11;
  std::string link;
  append_numbers<uint8_t>(link, {1, kUtf8NameOf16BitLength, 1});
  append_number<uint16_t>(link, name.size());
  append_number(link += name, address);
  return link;
}

std::string superblock(uint64_t root, uint64_t file_size) {
  std::string block(kSignature);
  append_numbers<uint8_t>(block, {0, 0, 0, 0, 0, 8, 8, 0});  // versions, widths of numbers
  append_numbers<uint16_t>(block, {4, 16, 0, 0});            // the usual B-tree sizes, no flags
  append_numbers<uint64_t>(block, {0, kNoAddress, file_size, kNoAddress});
  append_numbers<uint64_t>(block, {0, root, 0, 0, 0});  // the root has no name and no cache
  return block;
}

// Writes members before their group, so that each address is known by the time it is needed.
class Encoder {
 public:
  EncodedFile encode(const Node& root) && {
    append(std::string(kSuperblockSize, '\0'));
    const uint64_t root_address = add_node(root);
    std::ranges::copy(superblock(root_address, size_), file_.structures.front().begin());
    return std::move(file_);
  }

 private:
  // A piece of the global heap, which is filled in after it has taken its place in the file.
  struct Collection {
    std::string* bytes = nullptr;
    uint64_t address = 0;
    uint64_t used = 0;
    uint32_t count = 0;
  };

  uint64_t append_view(std::string_view piece) {
    file_.pieces.push_back(piece);
    return std::exchange(size_, size_ + piece.size());
  }
  uint64_t append(std::string piece) {
    return append_view(file_.structures.emplace_back(std::move(piece)));
  }
  void align(int64_t multiple) { append(std::string(round_up(size_, multiple) - size_, '\0')); }

  uint64_t add_node(const Node& node) {
    HeaderBuilder header;
    node.data ? add_data(node, header) : add_members(node, header);
    for (const auto& [name, value] : node.attributes) {
      header.add(MessageType::kAttribute, attribute_message(name, value), name);
    }
    align(8);
    return append(header.finish());
  }

  void add_members(const Node& group, HeaderBuilder& header) {
    std::string info(2, '\0');  // version and flags
    header.add(MessageType::kGroupInfo, info);
    append_numbers<uint64_t>(info, {kNoAddress, kNoAddress});  // no dense storage
    header.add(MessageType::kLinkInfo, info);
    for (const auto& [name, member] : group.members) {
      header.add(MessageType::kLink, link_message(name, add_node(member)), name);
    }
  }

  void add_data(const Node& dataset, HeaderBuilder& header) {
    if (!dataset.members.empty()) {
      fail(Code::kBadFile, "an HDF5 file cannot hold `{}` inside an array",
           dataset.members.begin()->first);
    }
    const Tensor tensor = dataset.data.read();
    header.add(MessageType::kDataspace, dataspace_message(tensor.extents()));
    header.add(MessageType::kDatatype, datatype_message(tensor.dtype()));
    header.add(MessageType::kFillValue, {2, 2, 2, 0});  // allocated late, and never filled
    const std::string_view elements = encode_elements(tensor);
    align(64);
    std::string layout = {3, static_cast<char>(Layout::kContiguous)};
    append_numbers<uint64_t>(
        layout, {elements.empty() ? kNoAddress : append_view(elements), elements.size()});
    header.add(MessageType::kLayout, layout);
  }

  std::string attribute_message(const std::string& name, const Tensor& value) {
    const std::string type = datatype_message(value.dtype());
    const std::string space = dataspace_message(value.extents());
    std::string message;
    append_numbers<uint16_t>(message, {1, name.size() + 1, type.size(), space.size()});
    return (message + padded(name + '\0') + padded(type) + space).append(encode_elements(value));
  }

  std::string_view encode_elements(const Tensor& tensor) {
    if (tensor.dtype() != DType::kString) {
      return {file_.tensors.emplace_back(tensor).data<char>(), tensor.byte_size()};
    }
    std::string references;
    for (const std::string& text : tensor.values<std::string>()) {
      add_to_heap(text);
      append_number<uint32_t>(references, text.size());
      append_number(references, heap_.address);
      append_number(references, heap_.count);
    }
    return file_.structures.emplace_back(std::move(references));
  }

  void add_to_heap(const std::string& text) {
    constexpr uint64_t kSmallestCollection = 4096;
    constexpr uint64_t kHeaderSize = 16;  // of the collection, and of each object
    const uint64_t needed = 2 * kHeaderSize + padded_to_8(text.size());
    if (!heap_.bytes || heap_.used + needed > heap_.bytes->size()) {
      const uint64_t size = std::max(kSmallestCollection, kHeaderSize + needed);
      std::string collection = {'G', 'C', 'O', 'L', 1, 0, 0, 0};
      append_number(collection, size);
      collection.resize(size);
      align(8);
      heap_ = {.address = append(std::move(collection)), .used = kHeaderSize};
      heap_.bytes = &file_.structures.back();
    }
    std::string object;
    append_numbers<uint64_t>(object, {++heap_.count, text.size()});
    object += padded(text);
    const uint64_t start = std::exchange(heap_.used, heap_.used + object.size());
    append_numbers<uint64_t>(object, {0, heap_.bytes->size() - heap_.used});  // the free space
    std::ranges::copy(object, heap_.bytes->begin() + start);
  }

  EncodedFile file_;
  uint64_t size_ = 0;
  Collection heap_;
};

}  // namespace

Node& Node::operator[](std::string_view path) {
  if (std::ranges::count(path, '/') > kDeepestGroups) {
    fail(Code::kBadFile, "the name `{}...` has too many parts", path.substr(0, 80));
  }
  Node* node = this;
  while (!path.empty()) {
    const std::string_view step = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(step.size() + 1, path.size()));
    if (!step.empty()) node = &node->members[std::string(step)];
  }
  return *node;
}

EncodedFile encode(const Node& root) { return Encoder().encode(root); }

void write(const std::filesystem::path& path, const Node& root) {
  const EncodedFile encoded = encode(root);
  OutputFile file(path);
  for (const std::string_view piece : encoded.pieces) file.write(piece);
  file.commit();
}

}  // namespace trueshape::hdf5
