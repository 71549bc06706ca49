#include "core/base/bytes.h"

namespace trueshape {

struct Bytes::Source {
  std::string file_name;
  std::shared_ptr<const void> keep_alive;
};

Bytes::Bytes(std::string file_name, std::string contents) {
  auto owned = std::make_shared<const std::string>(std::move(contents));
  *this = Bytes(std::move(file_name), *owned, owned);
}

Bytes::Bytes(std::string file_name, std::string_view contents,
             std::shared_ptr<const void> keep_alive)
    : source_(std::make_shared<Source>(Source{std::move(file_name), std::move(keep_alive)})),
      view_(contents) {}

std::string_view Bytes::file_name() const {
  return source_ ? source_->file_name : std::string_view();
}

Bytes Bytes::slice(uint64_t offset, uint64_t length) const {
  if (offset > size() || length > size() - offset) {
    fail("cut short or corrupt: {} bytes are needed at offset {}, but the data ends at {}", length,
         offset, size());
  }
  Bytes part = *this;
  part.view_ = view_.substr(offset, length);
  return part;
}

Bytes Bytes::slice(uint64_t offset) const {
  return slice(offset, offset > size() ? 0 : size() - offset);
}

void Bytes::raise(const std::string& message) const {
  fail_with_cause(file_name(), Code::kBadFile, "{}: {}", file_name(), message);
}

ByteReader::ByteReader(Bytes bytes, uint64_t position) : bytes_(std::move(bytes)) {
  seek(position);
}

void ByteReader::seek(uint64_t position) {
  if (position > bytes_.size()) {
    bytes_.fail("cut short or corrupt: offset {} is past the end, {}", position, bytes_.size());
  }
  position_ = position;
}

std::string_view ByteReader::text(uint64_t count) {
  const std::string_view part = count <= remaining() ? bytes_.view().substr(position_, count)
                                                     : bytes_.slice(position_, count).view();
  position_ += count;
  return part;
}

uint64_t ByteReader::read_unsigned(size_t width) {
  uint64_t value = 0;
  if (width > sizeof(value)) bytes_.fail("corrupt: a number is {} bytes wide", width);
  std::memcpy(&value, text(width).data(), width);
  return value;
}

uint64_t ByteReader::read_varint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = read<uint8_t>();
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  bytes_.fail("corrupt: the number before offset {} never ends", position_);
}

}  // namespace trueshape
