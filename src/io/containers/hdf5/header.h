// Object headers: the messages that describe a group or a dataset, and what they point to.
#pragma once

#include <optional>
#include <vector>

#include "io/containers/hdf5/file.h"

namespace trueshape::hdf5 {

struct Message {
  MessageType type;
  std::string_view body;
};

struct Link {
  enum class Kind : uint8_t { kHard, kSoft, kExternal };

  std::string_view name;
  Kind kind = Kind::kHard;
  uint64_t address = kNoAddress;  // of a hard link
  std::string_view target;        // of a soft link
};

struct Attribute {
  std::string_view name;
  std::string_view datatype;
  std::string_view dataspace;
  std::string_view elements;  // perhaps with padding
};

struct Header {
  std::vector<Message> messages;
  std::vector<Link> links;  // sorted by name

  std::optional<std::string_view> find(MessageType type) const;
};

Header read_header(const File& file, uint64_t address);

// Sorted by name.
std::vector<Attribute> read_attributes(const File& file, const Header& header);

}  // namespace trueshape::hdf5
