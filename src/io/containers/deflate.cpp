#include "io/containers/deflate.h"

#include <algorithm>
#include <array>
#include <limits>
#include <new>
#include <vector>

#define ZLIB_CONST
#include <zlib.h>

#include "core/base/tensor_access.h"
#include "engine/cpu/crc.h"

namespace trueshape {
namespace {

// Deflate spends at least two bits on 258 bytes.
constexpr uint64_t kBestRatio = 1032;
// Masks and untrained weights compress well, so a high ratio is suspect only in large data.
constexpr uint64_t kSuspectSize = uint64_t{1} << 30;
constexpr uint64_t kSuspectRatio = 200;

// zlib counts in 32 bits, so larger buffers are handed over in pieces.
uInt next_piece(uint64_t left) {
  return std::min<uint64_t>(left, std::numeric_limits<uInt>::max());
}

class Inflater {
 public:
  Inflater(const Bytes& packed, Framing framing)
      : packed_(packed), stream_{.next_in = reinterpret_cast<const Bytef*>(packed.data())} {
    // zlib encodes the framing in its window-bits argument.
    constexpr std::array kWindowBits = {-MAX_WBITS, MAX_WBITS, MAX_WBITS + 16};
    if (inflateInit2(&stream_, kWindowBits[static_cast<size_t>(framing)]) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  bool has_ended() const { return status_ == Z_STREAM_END; }

  // Goes on until the data ends or `out` is full, and returns how much it wrote.
  size_t read(std::byte* out, size_t capacity) {
    auto* const start = reinterpret_cast<Bytef*>(out);
    const auto* const end = reinterpret_cast<const Bytef*>(packed_.data()) + packed_.size();
    stream_.next_out = start;
    do {
      stream_.avail_in = next_piece(end - stream_.next_in);
      stream_.avail_out = next_piece(capacity - (stream_.next_out - start));
      status_ = ::inflate(&stream_, Z_NO_FLUSH);
    } while (status_ == Z_OK);
    if (stream_.msg) packed_.fail("compressed data is corrupt: {}", stream_.msg);
    const size_t size = stream_.next_out - start;
    if (!has_ended() && size < capacity) packed_.fail("compressed data is cut short or corrupt");
    return size;
  }

 private:
  const Bytes& packed_;
  z_stream stream_;
  int status_ = Z_OK;
};

uint32_t zlib_crc(std::string_view bytes, uint32_t so_far) {
  // Given a null pointer, zlib would reset the CRC.
  if (bytes.empty()) return so_far;
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

void refuse_decompression_bomb(const Bytes& file, uint64_t packed_size, uint64_t size) {
  const uint64_t ratio = size / (packed_size + 1);
  if (ratio > (size > kSuspectSize ? kSuspectRatio : kBestRatio)) {
    file.fail("corrupt or past a limit: {} compressed bytes claim to unpack to {}", packed_size,
              size);
  }
}

Bytes inflate(const Bytes& packed, uint64_t capacity, Framing framing) {
  refuse_decompression_bomb(packed, packed.size(), capacity);
  const std::shared_ptr<std::byte> memory = allocate_aligned(capacity);
  Inflater inflater(packed, framing);
  const size_t size = inflater.read(memory.get(), capacity);
  if (!inflater.has_ended()) packed.fail("compressed data is corrupt: it is longer than declared");
  return {std::string(packed.file_name()), {reinterpret_cast<char*>(memory.get()), size}, memory};
}

bool has_gzip_signature(const Bytes& file) { return file.view().starts_with("\x1f\x8b"); }

Bytes gunzip(const Bytes& file) {
  // The format keeps only 32 bits of the size, so a first pass measures it.
  std::vector<std::byte> scratch(size_t{1} << 18);
  uint64_t size = 0;
  for (Inflater inflater(file, Framing::kGzip); !inflater.has_ended();) {
    size += inflater.read(scratch.data(), scratch.size());
    refuse_decompression_bomb(file, file.size(), size);
  }
  return inflate(file, size, Framing::kGzip);
}

uint32_t zip_crc(std::string_view bytes, uint32_t so_far) {
  return cpu::crc({0xedb88320, zlib_crc}, bytes, so_far);
}

}  // namespace trueshape
