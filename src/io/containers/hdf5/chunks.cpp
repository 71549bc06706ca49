#include "io/containers/hdf5/chunks.h"

#include <algorithm>
#include <limits>

#include "core/base/integers.h"
#include "core/base/tensor_access.h"
#include "io/containers/deflate.h"
#include "io/containers/hdf5/btree.h"
#include "io/containers/hdf5/checksum.h"

namespace trueshape::hdf5 {
namespace {

enum class IndexType : uint8_t { kSingleChunk = 1, kImplicit = 2, kFixedArray = 3 };

int64_t count_chunks(const Extents& extents, const Extents& chunk_extents) {
  int64_t count = 1;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    count = checked_multiply(count, ceil_div(extents[axis], chunk_extents[axis]));
  }
  return count;
}

}  // namespace

ChunkedStorage::ChunkedStorage(File file, std::string name, ArrayType type,
                               std::vector<Filter> filters, int version, Cursor layout)
    : file_(std::move(file)),
      name_(std::move(name)),
      type_(std::move(type)),
      filters_(std::move(filters)) {
  if (version == 3) {
    const uint8_t dimensions = layout.byte();
    const uint64_t tree = layout.address();
    read_chunk_extents(layout, dimensions, 4);
    if (tree != kNoAddress) read_btree(tree);
  } else {
    read_version4_index(layout);
  }
  require_every_chunk();
}

// The file counts the bytes of an element as one more dimension.
void ChunkedStorage::read_chunk_extents(Cursor& layout, int dimensions, size_t width) {
  constexpr uint64_t kLargest = std::numeric_limits<uint32_t>::max();
  bool has_no_errors = dimensions > 1 && dimensions == type_.extents.size() + 1;
  chunk_size_ = type_.element_size;
  for (int axis = 0; has_no_errors && axis < dimensions - 1; ++axis) {
    const uint64_t extent = layout.read_unsigned(width);
    has_no_errors = extent > 0 && extent <= kLargest / chunk_size_;
    chunk_size_ *= extent;
    chunk_extents_.push_back(extent);
  }
  if (!has_no_errors)
    file_.bytes().fail("corrupt: the chunks of `{}` have an impossible shape", name_);
  layout.skip(width);
}

void ChunkedStorage::read_version4_index(Cursor& layout) {
  const uint8_t flags = layout.byte();
  edges_are_unfiltered_ = (flags & 1) != 0;
  const uint8_t dimensions = layout.byte();
  read_chunk_extents(layout, dimensions, layout.byte());
  const auto index = static_cast<IndexType>(layout.byte());
  if (index == IndexType::kSingleChunk) {
    const bool is_filtered = (flags & 2) != 0;
    const uint64_t size = is_filtered ? layout.length() : chunk_size_;
    const uint32_t skipped = is_filtered ? layout.read<uint32_t>() : 0;
    add(Extents(chunk_extents_.size()), layout.address(), size, skipped);
    return;
  }
  if (index > IndexType::kFixedArray || std::ranges::min(type_.largest_extents) <= 0) {
    file_.bytes().fail("`{}` is a dataset that can grow without limit, which cannot be read",
                       name_);
  }
  if (index == IndexType::kFixedArray) layout.skip(1);  // page size, which the array repeats
  const uint64_t address = layout.address();
  if (address == kNoAddress) return;
  if (index == IndexType::kFixedArray) {
    read_fixed_array(address);
    return;
  }
  const int64_t count = count_chunks(type_.largest_extents, chunk_extents_);
  file_.at(address).skip(checked_multiply(count, chunk_size_));
  for (int64_t i = 0; i < count; ++i) add(origin_of(i), address + i * chunk_size_, chunk_size_, 0);
}

void ChunkedStorage::read_btree(uint64_t address) {
  const size_t rank = chunk_extents_.size();
  for (const TreeLeaf& leaf : list_btree1(file_, address, 8 + 8 * (rank + 1))) {
    Cursor key = file_.over(leaf.key);
    const auto size = key.read<uint32_t>();
    const auto skipped = key.read<uint32_t>();
    Extents origin(rank);
    for (int64_t& offset : origin) offset = key.read<int64_t>();
    add(std::move(origin), leaf.address, size, skipped);
  }
}

void ChunkedStorage::read_fixed_array(uint64_t address) {
  Cursor header = file_.at(address);
  header.expect("FAHD");
  header.skip(1);
  const bool is_filtered = header.byte() == 1;
  const size_t entry_size = header.byte();
  const size_t size_width = entry_size - file_.address_width() - sizeof(uint32_t);
  const uint64_t per_page = uint64_t{1} << (header.byte() % 32);
  const uint64_t count = header.length();
  const uint64_t block_address = header.address();
  header.expect_checksum(address);
  Cursor block = file_.at(block_address);
  block.expect("FADB");
  block.skip(2 + file_.address_width());
  const auto read_entries = [&](uint64_t first, uint64_t end, uint64_t checked_from) {
    for (uint64_t i = first; i < end; ++i) {
      const uint64_t chunk = block.address();
      const uint64_t size = is_filtered ? block.read_unsigned(size_width) : chunk_size_;
      add(origin_of(i), chunk, size, is_filtered ? block.read<uint32_t>() : 0);
    }
    block.expect_checksum(checked_from);
  };
  if (count <= per_page) {
    read_entries(0, count, block_address);
    return;
  }
  const std::string_view written_pages = block.text((count - 1) / per_page / 8 + 1);  // a bit each
  block.expect_checksum(block_address);
  for (uint64_t first = 0, page = 0; first < count; first += per_page, ++page) {
    const uint64_t end = std::min(first + per_page, count);
    if ((written_pages[page / 8] & (0x80 >> page % 8)) != 0) {
      read_entries(first, end, block.position());
    } else {
      block.skip((end - first) * entry_size + kChecksumSize);
    }
  }
}

// Chunks are numbered row by row over the largest shape that the dataset may take.
Extents ChunkedStorage::origin_of(uint64_t index) const {
  Extents origin(chunk_extents_.size());
  for (size_t axis = origin.size(); axis-- > 0;) {
    const uint64_t across = ceil_div(type_.largest_extents[axis], chunk_extents_[axis]);
    origin[axis] = index % across * chunk_extents_[axis];
    index /= across;
  }
  return origin;
}

// Skips a chunk that lies outside the dataset. require_every_chunk() reports any resulting gap.
void ChunkedStorage::add(Extents origin, uint64_t address, uint64_t size,
                         uint32_t skipped_filters) {
  if (address == kNoAddress) return;
  for (size_t axis = 0; axis < origin.size(); ++axis) {
    const int64_t offset = origin[axis];
    if (offset < 0 || offset >= type_.extents[axis] || offset % chunk_extents_[axis] != 0) return;
    const bool is_edge = type_.extents[axis] - offset < chunk_extents_[axis];
    if (is_edge && edges_are_unfiltered_) skipped_filters = ~uint32_t{0};
  }
  chunks_.push_back({std::move(origin), file_.bytes().slice(address, size), skipped_filters});
}

// HDF5 would give zeros for a chunk that was never written. In a model, such a gap means that
// saving was interrupted, so it is refused.
void ChunkedStorage::require_every_chunk() {
  std::ranges::sort(chunks_, {}, &Chunk::origin);
  if (chunks_.size() != count_chunks(type_.extents, chunk_extents_) ||
      std::ranges::adjacent_find(chunks_, {}, &Chunk::origin) != chunks_.end()) {
    file_.bytes().fail("part of `{}` is corrupt or was never written", name_);
  }
  refuse_decompression_bomb(file_.bytes(), file_.bytes().size(),
                            checked_multiply(chunks_.size(), chunk_size_));
}

Bytes ChunkedStorage::unfilter(const Chunk& chunk) const {
  Bytes bytes = chunk.stored;
  for (size_t i = filters_.size(); i-- > 0;) {
    if ((chunk.skipped_filters >> i & 1) != 0) continue;
    bytes = undo_filter(filters_[i], bytes, chunk_size_, type_.element_size);
  }
  if (bytes.size() != chunk_size_) {
    bytes.fail("corrupt: a chunk of `{}` has {} bytes, not {}", name_, bytes.size(), chunk_size_);
  }
  return bytes;
}

// Copies the chunk row by row, leaving out what hangs over the dataset's edges.
void ChunkedStorage::place(const char* chunk, const Extents& origin, char* array) const {
  const size_t rank = origin.size();
  Extents inside(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    inside[axis] = std::min(chunk_extents_[axis], type_.extents[axis] - origin[axis]);
  }
  const int64_t rows = element_count(inside) / inside.back();
  Extents at(rank);
  for (int64_t row = 0; row < rows; ++row) {
    int64_t from = 0;
    int64_t to = 0;
    for (size_t axis = 0; axis < rank; ++axis) {
      from = from * chunk_extents_[axis] + at[axis];
      to = to * type_.extents[axis] + origin[axis] + at[axis];
    }
    std::copy_n(chunk + from * type_.element_size, inside.back() * type_.element_size,
                array + to * type_.element_size);
    for (size_t axis = rank - 1; axis-- > 0;) {
      if (++at[axis] < inside[axis]) break;
      at[axis] = 0;
    }
  }
}

Bytes ChunkedStorage::assemble() const {
  const std::shared_ptr<std::byte> memory = allocate_aligned(type_.byte_size);
  char* const array = reinterpret_cast<char*>(memory.get());
  for (const Chunk& chunk : chunks_) place(unfilter(chunk).data(), chunk.origin, array);
  return {std::string(file_.bytes().file_name()), std::string_view(array, type_.byte_size), memory};
}

}  // namespace trueshape::hdf5
