#include "io/containers/hdf5/filters.h"

#include "io/containers/deflate.h"
#include "io/containers/hdf5/checksum.h"

namespace trueshape::hdf5 {
namespace {

constexpr int kMostFilters = 32;

// Shuffling puts the first bytes of all elements first, then the second bytes, and so on.
Bytes unshuffle(const Bytes& chunk, size_t element_size) {
  std::string elements(chunk.view());
  const size_t count = chunk.size() / element_size;
  for (size_t i = 0; i < count; ++i) {
    for (size_t byte = 0; byte < element_size; ++byte) {
      elements[i * element_size + byte] = chunk.data()[byte * count + i];
    }
  }
  return {std::string(chunk.file_name()), std::move(elements)};
}

Bytes verify_fletcher32(const Bytes& chunk) {
  constexpr uint32_t kModulus = 0xffff;
  ByteReader reader(chunk);
  Bytes payload = reader.take(chunk.size() - std::min(chunk.size(), kChecksumSize));
  const auto byte = [&](size_t i) -> uint8_t { return i < payload.size() ? payload.data()[i] : 0; };
  uint32_t sum = 0;
  uint32_t sum_of_sums = 0;
  for (size_t i = 0; i < payload.size(); i += 2) {
    sum = (sum + 256 * byte(i) + byte(i + 1)) % kModulus;
    sum_of_sums = (sum_of_sums + sum) % kModulus;
  }
  if (reader.read<uint16_t>() % kModulus != sum ||
      reader.read<uint16_t>() % kModulus != sum_of_sums) {
    chunk.fail("corrupt: the checksum of a chunk does not match");
  }
  return payload;
}

}  // namespace

std::vector<Filter> read_filters(Cursor message, std::string_view name) {
  const bool is_version1 = message.byte() == 1;
  const uint8_t count = message.byte();
  if (count > kMostFilters) message.bytes().fail("corrupt: `{}` has {} filters", name, count);
  if (is_version1) message.skip(6);
  std::vector<Filter> filters;
  for (int i = 0; i < count; ++i) {
    const auto id = message.read<uint16_t>();
    if (id < 1 || id > 3) {
      message.bytes().fail("`{}` is compressed with HDF5 filter {}, and only gzip can be read",
                           name, id);
    }
    const uint16_t name_size = is_version1 ? message.read<uint16_t>() : 0;
    message.skip(2);  // flags
    const uint64_t values_size = 4 * message.read<uint16_t>();
    message.skip(is_version1 ? padded_to_8(name_size) + padded_to_8(values_size) : values_size);
    filters.push_back(static_cast<Filter>(id));
  }
  return filters;
}

Bytes undo_filter(Filter filter, const Bytes& chunk, uint64_t size, size_t element_size) {
  if (filter == Filter::kDeflate) return inflate(chunk, size + kChecksumSize, Framing::kZlib);
  return filter == Filter::kShuffle ? unshuffle(chunk, element_size) : verify_fletcher32(chunk);
}

}  // namespace trueshape::hdf5
