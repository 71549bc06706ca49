#include "containers/deflate.h"

#include <algorithm>
#include <limits>
#include <new>

#define ZLIB_CONST
#include <zlib.h>

#include "base/tensor_access.h"

namespace trueshape {
namespace {

// Deflate spends at least two bits on 258 bytes.
constexpr uint64_t kBestRatio = 1032;
// Masks and fresh weights do pack well, so a high ratio is suspect only in something large.
constexpr uint64_t kSuspectSize = uint64_t{1} << 30;
constexpr uint64_t kSuspectRatio = 200;

// zlib counts in 32 bits, so larger buffers are handed over in pieces.
uInt next_piece(uint64_t left) {
  return std::min<uint64_t>(left, std::numeric_limits<uInt>::max());
}

}  // namespace

void refuse_bomb(const Bytes& file, uint64_t packed_size, uint64_t size) {
  const uint64_t ratio = size / (packed_size + 1);
  if (ratio > (size > kSuspectSize ? kSuspectRatio : kBestRatio)) {
    file.fail("corrupt or past a limit: {} compressed bytes claim to unpack to {}", packed_size,
              size);
  }
}

Bytes inflate(const Bytes& packed, uint64_t capacity, Framing framing) {
  refuse_bomb(packed, packed.size(), capacity);
  const std::shared_ptr<std::byte> memory = allocate_aligned(capacity);
  const auto* const in = reinterpret_cast<const Bytef*>(packed.data());
  auto* const out = reinterpret_cast<Bytef*>(memory.get());

  z_stream stream{.next_in = in, .next_out = out};
  if (inflateInit2(&stream, framing == Framing::kRaw ? -MAX_WBITS : MAX_WBITS) != Z_OK) {
    throw std::bad_alloc();
  }
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = next_piece(packed.size() - (stream.next_in - in));
    stream.avail_out = next_piece(capacity - (stream.next_out - out));
    status = ::inflate(&stream, Z_NO_FLUSH);
  }
  const char* const reason = stream.msg ? stream.msg : "it is not of the declared size";
  const size_t size = stream.next_out - out;
  inflateEnd(&stream);
  if (status != Z_STREAM_END) packed.fail("compressed data is corrupt: {}", reason);
  return {std::string(packed.file_name()), {reinterpret_cast<const char*>(out), size}, memory};
}

uint32_t zip_crc(std::string_view bytes, uint32_t so_far) {
  // Given a null pointer, zlib starts afresh.
  if (bytes.empty()) return so_far;
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace trueshape
