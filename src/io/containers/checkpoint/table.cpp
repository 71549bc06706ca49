#include "io/containers/checkpoint/table.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "io/containers/checkpoint/crc32c.h"

namespace trueshape::checkpoint {
namespace {

constexpr uint64_t kMagic = 0xdb4775248b80fb57;
constexpr size_t kFooterSize = 48;
constexpr uint8_t kSnappy = 1;

void copy_earlier(std::string& out, uint64_t distance, uint64_t length, const Bytes& source) {
  if (distance == 0 || distance > out.size()) source.fail("corrupt: a compressed block is invalid");
  for (; length > 0; --length) out += out[out.size() - distance];
}

// Each element is a run of literal bytes or a copy of earlier output, as its tag's low bits say.
Bytes decompress_snappy(const Bytes& compressed) {
  ByteReader reader(compressed);
  const uint64_t size = reader.read_varint();
  std::string out;
  while (reader.remaining() > 0) {
    const auto tag = reader.read<uint8_t>();
    const uint64_t high = tag >> 2;
    if ((tag & 3) == 0) {
      out += reader.text((high < 60 ? high : reader.read_unsigned(high - 59)) + 1);
    } else if ((tag & 3) == 1) {
      copy_earlier(out, (high >> 3) << 8 | reader.read<uint8_t>(), (high & 7) + 4, compressed);
    } else {
      copy_earlier(out, reader.read_unsigned((tag & 3) == 2 ? 2 : 4), high + 1, compressed);
    }
  }
  if (out.size() != size) compressed.fail("corrupt: a compressed block has the wrong size");
  return Bytes(std::string(compressed.file_name()), std::move(out));
}

// Reads the block at the offset and size that `handle` gives next. Blocks lie in the order of their
// keys, and `end_of_last` enforces that, so no byte is read twice.
Bytes read_block(const Bytes& file, ByteReader& handle, uint64_t& end_of_last) {
  const uint64_t offset = handle.read_varint();
  if (offset < end_of_last) file.fail("corrupt: its blocks overlap");
  ByteReader reader(file, offset);
  const Bytes block = reader.take(handle.read_varint());
  const auto compression = reader.read<uint8_t>();
  if (reader.read<uint32_t>() != masked(crc32c(file.view().substr(offset, block.size() + 1)))) {
    file.fail("corrupt: the checksum of the block at offset {} is wrong", offset);
  }
  end_of_last = reader.position();
  return compression == kSnappy ? decompress_snappy(block) : block;
}

// A block holds entries and then a list of restart points. Each key may share a prefix with the
// previous key.
void read_entries(const Bytes& block, Table& table) {
  // Writers store a whole key every 16 keys, which bounds the shared bytes. Without a limit, a few
  // bytes could repeat a key of any size.
  uint64_t left_to_share = uint64_t{64} * block.size();
  if (block.size() < 4) block.fail("corrupt: a block is too short");
  const uint64_t restarts = ByteReader(block, block.size() - 4).read<uint32_t>();
  if (4 * (restarts + 1) > block.size()) block.fail("corrupt: a block has too many restarts");
  std::string key;
  for (ByteReader reader(block.slice(0, block.size() - 4 * (restarts + 1)));
       reader.remaining() > 0;) {
    const uint64_t shared = reader.read_varint();
    const uint64_t own = reader.read_varint();
    const uint64_t value_size = reader.read_varint();
    if (shared > key.size() || shared > left_to_share) block.fail("corrupt: a key is invalid");
    left_to_share -= shared;
    key.resize(shared);
    key += reader.text(own);
    table[key] = reader.take(value_size);
  }
}

// Appends one block that holds all of `entries`, and returns its handle.
std::string append_block(std::string& file, const Table& entries) {
  const size_t offset = file.size();
  std::string restarts;
  for (const auto& [key, value] : entries) {
    append_number(restarts, static_cast<uint32_t>(file.size() - offset));
    for (const size_t size : {size_t{0}, key.size(), value.size()}) {
      protozero::add_varint_to_buffer(&file, size);
    }
    file.append(key).append(value.view());
  }
  if (entries.empty()) append_number(restarts, uint32_t{0});
  file += restarts;
  append_number(file, static_cast<uint32_t>(restarts.size() / 4));

  std::string handle;
  protozero::add_varint_to_buffer(&handle, offset);
  protozero::add_varint_to_buffer(&handle, file.size() - offset);
  file += '\0';  // not compressed
  append_number(file, masked(crc32c(std::string_view(file).substr(offset))));
  return handle;
}

}  // namespace

bool is_table(const Bytes& file) {
  return file.size() >= kFooterSize && ByteReader(file, file.size() - 8).read<uint64_t>() == kMagic;
}

Table read_table(const Bytes& file) {
  if (!is_table(file)) file.fail("cut short, or not a checkpoint's index");
  ByteReader footer(file, file.size() - kFooterSize);
  footer.read_varint();  // the offset and size of a block that checkpoints leave empty
  footer.read_varint();
  uint64_t end = 0;
  Table index;
  read_entries(read_block(file, footer, end), index);
  end = 0;
  Table table;
  for (const auto& [last_key, handle] : index) {
    ByteReader reader(handle);
    read_entries(read_block(file, reader, end), table);
  }
  return table;
}

std::string write_table(const Table& table) {
  std::string file;
  Table index;
  if (!table.empty()) index[table.rbegin()->first] = Bytes({}, append_block(file, table));
  std::string footer = append_block(file, {});
  footer += append_block(file, index);
  footer.resize(kFooterSize - sizeof(kMagic));
  append_number(footer, kMagic);
  return file + footer;
}

}  // namespace trueshape::checkpoint
