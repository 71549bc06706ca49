// Checked access to the contents of files.
#pragma once

#include <bit>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/fail.h"

namespace trueshape {

static_assert(std::endian::native == std::endian::little, "files are read in place");

// A shared, immutable run of bytes. It knows which file it came from, so that an error about the
// bytes can name the file.
class Bytes {
 public:
  Bytes() = default;
  Bytes(std::string file_name, std::string contents);
  // `keep_alive` owns the memory behind `contents`.
  Bytes(std::string file_name, std::string_view contents, std::shared_ptr<const void> keep_alive);

  const char* data() const { return view_.data(); }
  size_t size() const { return view_.size(); }
  std::string_view view() const { return view_; }
  std::string_view file_name() const;
  std::shared_ptr<const void> owner() const { return source_; }

  // These fail if the range is not wholly there.
  Bytes slice(uint64_t offset, uint64_t length) const;
  Bytes slice(uint64_t offset) const;
  // `part` must lie within view().
  Bytes slice(std::string_view part) const { return slice(part.data() - data(), part.size()); }

  // Throws a `bad-file` finding: "<file>: <message>".
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    raise(fmt::vformat(format, fmt::make_format_args(args...)));
  }

 private:
  struct Source;

  [[noreturn]] void raise(const std::string& message) const;

  std::shared_ptr<const Source> source_;
  std::string_view view_;
};

// A cursor over Bytes. Reading past the end throws a `bad-file` finding.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes, uint64_t position = 0);

  uint64_t position() const { return position_; }
  uint64_t remaining() const { return bytes_.size() - position_; }
  const Bytes& bytes() const { return bytes_; }

  void seek(uint64_t position);
  void skip(uint64_t count) { text(count); }
  std::string_view text(uint64_t count);
  Bytes take(uint64_t count) { return bytes_.slice(text(count)); }

  // A little-endian number.
  template <class T>
  T read() {
    T value;
    const std::string_view raw = text(sizeof(T));
    std::memcpy(&value, raw.data(), raw.size());
    return value;
  }
  // A little-endian unsigned number of up to eight bytes.
  uint64_t read_unsigned(size_t width);
  // Reads a number that is stored seven bits to a byte, as in protobuf and LevelDB.
  uint64_t read_varint();

 private:
  Bytes bytes_;
  uint64_t position_ = 0;
};

// `text` up to its first zero byte.
inline std::string_view until_zero(std::string_view text) {
  return text.substr(0, text.find('\0'));
}

// Appends a little-endian number.
template <class T>
void append_number(std::string& out, T value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

}  // namespace trueshape
