#include "io/containers/hdf5/btree.h"

#include <bit>

namespace trueshape::hdf5 {
namespace {

// The nodes of a valid tree do not overlap, so listing a tree reads no more than the file holds.
// That bounds the work on a corrupt tree with a cycle.
class ReadingBudget {
 public:
  explicit ReadingBudget(const File& file) : file_(file), left_(file.bytes().size()) {}

  void spend(uint64_t bytes) {
    if (bytes > left_) file_.bytes().fail("corrupt: an HDF5 index leads back into itself");
    left_ -= bytes;
  }

 private:
  const File& file_;
  uint64_t left_;
};

// The widths of the two counts that follow a child's address in a version 2 node.
struct PointerWidths {
  size_t records;
  size_t descendants;
};

// The widths are not stored: each is just wide enough for the fullest tree of its depth.
PointerWidths pointer_widths(const File& file, uint64_t node_size, uint64_t record_size,
                             int depth) {
  constexpr uint64_t kOverhead = 10;  // signature, version, type and checksum
  const auto width_of = [](uint64_t most) -> size_t { return (std::bit_width(most) + 7) / 8; };
  uint64_t most_below = (node_size - kOverhead) / record_size;
  PointerWidths widths{width_of(most_below), 0};
  for (int level = 1; level < depth; ++level) {
    const uint64_t pointer = file.address_width() + widths.records + widths.descendants;
    const uint64_t most = (node_size - kOverhead - pointer) / (record_size + pointer);
    most_below = (most + 1) * most_below + most;
    widths.descendants = width_of(most_below);
  }
  return widths;
}

}  // namespace

std::vector<TreeLeaf> list_btree1(const File& file, uint64_t address, size_t key_size) {
  std::vector<TreeLeaf> leaves;
  ReadingBudget budget(file);
  for (std::vector<uint64_t> pending = {address}; !pending.empty();) {
    const uint64_t start = pending.back();
    pending.pop_back();
    Cursor node = file.at(start);
    node.expect("TREE");
    node.skip(1);  // type
    const bool is_lowest = node.byte() == 0;
    const auto count = node.read<uint16_t>();
    node.skip(2 * file.address_width());  // siblings
    for (int i = 0; i < count; ++i) {
      const TreeLeaf child{node.text(key_size), node.address()};
      is_lowest ? leaves.push_back(child) : pending.push_back(child.address);
    }
    budget.spend(node.position() - start);
  }
  return leaves;
}

std::vector<std::string_view> list_btree2(const File& file, uint64_t address) {
  constexpr int kDeepest = 32;
  struct Node {
    uint64_t address;
    uint64_t count;
    int depth;
  };
  Cursor header = file.at(address);
  header.expect("BTHD");
  header.skip(2);  // version and type
  const auto node_size = header.read<uint32_t>();
  const auto record_size = header.read<uint16_t>();
  const auto depth = header.read<uint16_t>();
  header.skip(2);  // when to split and merge
  const Node root{header.address(), header.read<uint16_t>(), depth};
  header.length();  // the records in all
  header.expect_checksum(address);
  if (record_size == 0 || depth > kDeepest) {
    file.bytes().fail("corrupt: the HDF5 index at offset {} is impossible", address);
  }
  if (root.address == kNoAddress) return {};

  std::vector<std::string_view> records;
  ReadingBudget budget(file);
  for (std::vector<Node> pending = {root}; !pending.empty();) {
    const Node node = pending.back();
    pending.pop_back();
    Cursor cursor = file.at(node.address);
    cursor.expect(node.depth == 0 ? "BTLF" : "BTIN");
    cursor.skip(2);
    for (uint64_t i = 0; i < node.count; ++i) records.push_back(cursor.text(record_size));
    const PointerWidths widths = pointer_widths(file, node_size, record_size, node.depth);
    for (uint64_t i = 0; node.depth > 0 && i <= node.count; ++i) {
      pending.push_back({cursor.address(), cursor.read_unsigned(widths.records), node.depth - 1});
      cursor.skip(widths.descendants);
    }
    cursor.expect_checksum(node.address);
    budget.spend(cursor.position() - node.address);
  }
  return records;
}

}  // namespace trueshape::hdf5
