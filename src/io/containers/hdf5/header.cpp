#include "io/containers/hdf5/header.h"

#include <algorithm>

#include "io/containers/hdf5/btree.h"
#include "io/containers/hdf5/heaps.h"

namespace trueshape::hdf5 {
namespace {

// A header's messages lie in blocks, each of which may point to more.
struct MessageBlocks {
  bool is_version2;
  bool has_creation_order;
  std::vector<std::string_view> blocks;
};

MessageBlocks read_prefix(const File& file, uint64_t address) {
  Cursor cursor = file.at(address);
  if (file.at(address).byte() == 1) {
    cursor.skip(8);  // version and counts
    const auto size = cursor.read<uint32_t>();
    cursor.skip(4);
    return {false, false, {cursor.text(size)}};
  }
  cursor.expect("OHDR");
  cursor.skip(1);
  const uint8_t flags = cursor.byte();
  if ((flags & 0x20) != 0) cursor.skip(16);  // times
  if ((flags & 0x10) != 0) cursor.skip(4);   // when attributes become dense
  const std::string_view messages = cursor.text(cursor.read_unsigned(1 << (flags & 3)));
  cursor.expect_checksum(address);
  return {true, (flags & 4) != 0, {messages}};
}

std::string_view read_continuation(const File& file, Cursor message, bool is_version2) {
  const uint64_t address = message.address();
  Cursor block = file.at(address);
  const uint64_t size = message.length();
  if (!is_version2) return block.text(size);
  block.expect("OCHK");
  const std::string_view messages = block.text(size - 8);  // less signature and checksum
  block.expect_checksum(address);
  return messages;
}

std::vector<Message> read_messages(const File& file, uint64_t address) {
  constexpr uint8_t kShared = 2;
  auto [is_version2, has_creation_order, blocks] = read_prefix(file, address);
  const uint64_t spare = !is_version2 ? 3 : has_creation_order ? 2 : 0;
  const uint64_t type_width = is_version2 ? 1 : 2;
  std::vector<Message> messages;
  uint64_t total = 0;
  for (size_t i = 0; i < blocks.size(); ++i) {
    total += blocks[i].size();
    if (total > file.bytes().size()) {
      file.bytes().fail("corrupt: the header at offset {} continues into itself", address);
    }
    for (Cursor block = file.over(blocks[i]); block.remaining() >= type_width + 3 + spare;) {
      const auto type = static_cast<MessageType>(block.read_unsigned(type_width));
      const auto size = block.read<uint16_t>();
      if ((block.byte() & kShared) != 0) {
        file.bytes().fail("the object at offset {} uses a shared HDF5 type, which cannot be read",
                          address);
      }
      block.skip(spare);
      messages.push_back({type, block.text(size)});
      if (type == MessageType::kContinuation) {
        blocks.push_back(read_continuation(file, file.over(messages.back().body), is_version2));
      }
    }
  }
  return messages;
}

// Links and attributes are messages in the header while they are few, and move to a heap that
// an info message points to when they become many.
struct Storage {
  MessageType message;
  MessageType info;
  size_t counter_width;  // of the info's optional creation counter
  size_t id_offset;      // of the heap id in an index record
  size_t id_size;
};
constexpr Storage kLinks{MessageType::kLink, MessageType::kLinkInfo, 8, 4, 7};
constexpr Storage kAttributes{MessageType::kAttribute, MessageType::kAttributeInfo, 2, 0, 8};

std::vector<std::string_view> gather(const File& file, const Header& header,
                                     const Storage& storage) {
  std::vector<std::string_view> bodies;
  for (const Message& message : header.messages) {
    if (message.type == storage.message) bodies.push_back(message.body);
  }
  const std::optional<std::string_view> info = header.find(storage.info);
  if (!info) return bodies;
  Cursor cursor = file.over(*info);
  cursor.skip(1);
  if ((cursor.byte() & 1) != 0) cursor.skip(storage.counter_width);
  const uint64_t heap_address = cursor.address();
  if (heap_address == kNoAddress) return bodies;
  FractalHeap heap(file, heap_address);
  for (const std::string_view record : list_btree2(file, cursor.address())) {
    Cursor fields = file.over(record);
    fields.skip(storage.id_offset);
    bodies.push_back(heap.object(fields.text(storage.id_size)));
  }
  return bodies;
}

Link read_link(Cursor message) {
  message.skip(1);
  const uint8_t flags = message.byte();
  const uint8_t type = (flags & 8) != 0 ? message.byte() : 0;
  if ((flags & 4) != 0) message.skip(8);     // creation order
  if ((flags & 0x10) != 0) message.skip(1);  // character set
  const std::string_view name = message.text(message.read_unsigned(1 << (flags & 3)));
  if (type == 0) return {.name = name, .address = message.address()};
  return {.name = name,
          .kind = type == 1 ? Link::Kind::kSoft : Link::Kind::kExternal,
          .target = message.text(message.read<uint16_t>())};
}

// The original form of a group: a B-tree of symbol nodes, whose names lie in a local heap.
void read_symbol_table(const File& file, Cursor message, std::vector<Link>& links) {
  constexpr uint32_t kCachesSoftLink = 2;
  const uint64_t tree = message.address();
  Cursor heap = file.at(message.address());
  heap.expect("HEAP");
  heap.skip(4);
  const uint64_t heap_size = heap.length();
  heap.length();  // free list
  const Bytes names = file.bytes().slice(heap.address(), heap_size);
  const auto name_at = [&](uint64_t offset) { return until_zero(names.slice(offset).view()); };

  for (const TreeLeaf& leaf : list_btree1(file, tree, file.length_width())) {
    Cursor node = file.at(leaf.address);
    node.expect("SNOD");
    node.skip(2);
    for (int left = node.read<uint16_t>(); left > 0; --left) {
      Link link{.name = name_at(node.length()), .address = node.address()};
      const bool is_soft = node.read<uint32_t>() == kCachesSoftLink;
      node.skip(4);
      const auto target = node.read<uint32_t>();
      node.skip(12);
      if (is_soft) link = {.name = link.name, .kind = Link::Kind::kSoft, .target = name_at(target)};
      links.push_back(link);
    }
    if (links.size() > heap_size) file.bytes().fail("corrupt: a group has more members than names");
  }
}

Attribute read_attribute(Cursor message) {
  const uint8_t version = message.byte();
  const bool is_padded = version == 1;
  const bool is_shared = message.byte() != 0 && !is_padded;
  const auto name_size = message.read<uint16_t>();
  const auto datatype_size = message.read<uint16_t>();
  const auto dataspace_size = message.read<uint16_t>();
  if (version >= 3) message.skip(1);  // character set
  const auto field = [&](uint64_t size) {
    return message.text(is_padded ? padded_to_8(size) : size);
  };
  const std::string_view name = until_zero(field(name_size));
  if (is_shared) {
    message.bytes().fail("the attribute `{}` uses a shared HDF5 type, which cannot be read", name);
  }
  return {name, field(datatype_size), field(dataspace_size), message.text(message.remaining())};
}

}  // namespace

std::optional<std::string_view> Header::find(MessageType type) const {
  const auto found = std::ranges::find(messages, type, &Message::type);
  return found == messages.end() ? std::nullopt : std::optional(found->body);
}

Header read_header(const File& file, uint64_t address) {
  Header header{.messages = read_messages(file, address)};
  if (const auto table = header.find(MessageType::kSymbolTable)) {
    read_symbol_table(file, file.over(*table), header.links);
  }
  for (const std::string_view body : gather(file, header, kLinks)) {
    header.links.push_back(read_link(file.over(body)));
  }
  std::ranges::sort(header.links, {}, &Link::name);
  return header;
}

std::vector<Attribute> read_attributes(const File& file, const Header& header) {
  std::vector<Attribute> attributes;
  for (const std::string_view body : gather(file, header, kAttributes)) {
    attributes.push_back(read_attribute(file.over(body)));
  }
  std::ranges::sort(attributes, {}, &Attribute::name);
  return attributes;
}

}  // namespace trueshape::hdf5
