#include "io/containers/checkpoint/bundle.h"

#include <algorithm>
#include <bit>

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/base/model_files.h"
#include "core/base/output_file.h"
#include "io/containers/checkpoint/crc32c.h"
#include "io/containers/checkpoint/table.h"
#include "io/containers/protobuf/tensor_proto.h"

namespace trueshape::checkpoint {
namespace {

using protobuf::Message;

const protobuf::Schema& schema() {
  static const protobuf::Schema schema(R"(
message Header { num_shards 1 int32  big_endian 2 bool  version 3 Version }
message Version { producer 1 int32 }
message Entry { dtype 1 DataType  shape 2 TensorShapeProto  shard_id 3 int32  offset 4 int64
  size 5 int64  crc32c 6 fixed32  slices 7 Slice* }
message Slice { extent 1 Extent* }
message Extent { start 1 int64  length 2 int64 }
)",
                                       &protobuf::tensor_schema());
  return schema;
}

std::string shard_path(const std::filesystem::path& prefix, int64_t index, int64_t count) {
  return fmt::format("{}.data-{:05}-of-{:05}", prefix.string(), index, count);
}

// The checksum of strings covers their lengths as 32-bit numbers, not as the varints in the file.
uint32_t checksum_of_lengths(const std::vector<uint64_t>& lengths) {
  std::string numbers;
  for (const uint64_t length : lengths) append_number(numbers, static_cast<uint32_t>(length));
  return crc32c(numbers);
}

// Where one tensor, or one slice of a tensor, lies.
struct Record {
  Tensor read(DType dtype, const Extents& extents) const {
    if (dtype == DType::kString) return read_strings(extents);
    verify(crc32c(data.view()));
    return StoredTensor(dtype, extents, data).read();
  }

  // Strings are stored as all their lengths, the lengths' checksum, and then all their bytes.
  Tensor read_strings(const Extents& extents) const {
    ByteReader reader(data);
    std::vector<uint64_t> lengths;
    for (int64_t left = element_count(extents); left > 0; --left) {
      lengths.push_back(reader.read_varint());
    }
    verify(crc32c(data.view().substr(reader.position()), checksum_of_lengths(lengths)));
    reader.skip(4);
    std::vector<std::string> strings;
    strings.reserve(lengths.size());
    for (const uint64_t length : lengths) strings.emplace_back(reader.text(length));
    return make_strings(extents, std::move(strings));
  }

  void verify(uint32_t crc) const {
    if (masked(crc) != checksum) data.fail("corrupt: the checksum of `{}` is wrong", name);
  }

  std::string name;
  Bytes data;
  uint32_t checksum = 0;
};

struct Slice {
  Extents starts;
  Extents extents;
  Record record;
};

// Appends a signed number in the order-preserving code of slice keys, in which the number of
// leading one bits gives the length in bytes.
void append_ordered(std::string& key, int64_t value) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int length = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  for (int i = 0; i < length; ++i) {
    const int ones = std::clamp(length - 8 * i, 0, 8);
    key += static_cast<char>((value >> std::min(8 * (length - 1 - i), 63)) ^ (0xff00 >> ones));
  }
}

std::string key_of_slice(const std::string& name, const std::vector<Message>& extents) {
  std::string key = '\0' + name + std::string("\0\1\1", 3) + static_cast<char>(extents.size());
  for (const Message& extent : extents) {
    append_ordered(key, extent.integer("start"));
    append_ordered(key, extent.has("length") ? extent.integer("length") : -1);
  }
  return key;
}

void copy_slice(const Slice& slice, Tensor& whole) {
  const Tensor part = slice.record.read(whole.dtype(), slice.extents);
  const int64_t row = part.rank() == 0 ? 1 : part.extent(-1);
  for (int64_t from = 0; from < part.size(); from += row) {
    int64_t to = 0;
    int64_t rest = from;
    int64_t stride = 1;
    for (int axis = part.rank() - 1; axis >= 0; --axis) {
      to += (slice.starts[axis] + rest % part.extent(axis)) * stride;
      rest /= part.extent(axis);
      stride *= whole.extent(axis);
    }
    copy_elements(part, from, whole, to, row);
  }
}

class Reader {
 public:
  Reader(const Folder& folder, const std::string& prefix) : index_(folder.open(prefix + ".index")) {
    reject_failed_download(index_);
    table_ = read_table(index_);
    const Message header(schema()["Header"], table_[""]);
    if (header.integer("big_endian") != 0) index_.fail("big-endian checkpoints are not supported");
    const int64_t count = header.integer("num_shards");
    for (int64_t i = 0; i < count; ++i)
      shards_.push_back(folder.open(shard_path(prefix, i, count)));
  }

  Bundle read() const {
    Bundle bundle;
    for (const auto& [name, encoded] : table_) {
      if (name.empty() || name[0] == '\0') continue;  // the header, or a slice
      const Message entry(schema()["Entry"], encoded);
      const DType dtype = protobuf::dtype_from_number(entry.integer("dtype"));
      if (dtype == DType::kUnknown) {
        bundle.opaque[name] = {encoded, record_of(name, entry).data};
      } else {
        bundle.tensors[name] = tensor_of(name, entry, dtype);
      }
    }
    return bundle;
  }

 private:
  Record record_of(const std::string& name, const Message& entry) const {
    const auto shard_id = static_cast<size_t>(entry.integer("shard_id"));
    if (shard_id >= shards_.size()) index_.fail("corrupt: `{}` lies in no shard", name);
    const Bytes& shard = shards_[shard_id];
    const int64_t end = checked_add(entry.integer("offset"), entry.integer("size"));
    if (end > static_cast<int64_t>(shard.size())) {
      reject_failed_download(shard);
      shard.fail("cut short: it has {} bytes, and `{}` ends at {}", shard.size(), name, end);
    }
    return {name, shard.slice(entry.integer("offset"), entry.integer("size")),
            static_cast<uint32_t>(entry.integer("crc32c"))};
  }

  Slice slice_of(const std::string& name, const Message& spec, const Extents& whole) const {
    const std::vector<Message> extents = spec.messages("extent");
    const auto found = table_.find(key_of_slice(name, extents));
    if (found == table_.end() || extents.size() != whole.size()) {
      index_.fail("corrupt: a slice of `{}` is missing", name);
    }
    Slice slice{.record = record_of(name, Message(schema()["Entry"], found->second))};
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      const int64_t start = extents[axis].integer("start");
      const int64_t length =
          extents[axis].has("length") ? extents[axis].integer("length") : whole[axis];
      if (start < 0 || length < 0 || start > whole[axis] - length) {
        index_.fail("corrupt: a slice of `{}` lies outside it", name);
      }
      slice.starts.push_back(start);
      slice.extents.push_back(length);
    }
    return slice;
  }

  StoredTensor tensor_of(const std::string& name, const Message& entry, DType dtype) const {
    const Extents extents = protobuf::read_shape(entry.message("shape")).value_or(Extents{-1});
    if (std::ranges::count(extents, -1) > 0) index_.fail("corrupt: `{}` has no shape", name);
    if (!entry.has("slices")) {
      return {dtype, extents,
              [=, record = record_of(name, entry)] { return record.read(dtype, extents); }};
    }
    std::vector<Slice> slices;
    int64_t covered = 0;
    for (const Message& spec : entry.messages("slices")) {
      slices.push_back(slice_of(name, spec, extents));
      covered = checked_add(covered, element_count(slices.back().extents));
    }
    if (covered != element_count(extents)) index_.fail("the slices of `{}` do not cover it", name);
    return {dtype, extents, [=] {
              Tensor whole(dtype, extents);
              for (const Slice& slice : slices) copy_slice(slice, whole);
              return whole;
            }};
  }

  Bytes index_;
  Table table_;
  std::vector<Bytes> shards_;
};

// Returns the checksum of what it wrote.
uint32_t write_elements(OutputFile& shard, const Tensor& tensor) {
  if (tensor.dtype() != DType::kString) {
    const std::string_view bytes(tensor.data<char>(), tensor.byte_size());
    shard.write(bytes);
    return crc32c(bytes);
  }
  std::vector<uint64_t> lengths;
  std::string varints;
  for (const std::string& text : tensor.values<std::string>()) {
    protozero::add_varint_to_buffer(&varints, lengths.emplace_back(text.size()));
  }
  const uint32_t crc = checksum_of_lengths(lengths);
  std::string rest;
  append_number(rest, masked(crc));
  for (const std::string& text : tensor.values<std::string>()) rest += text;
  shard.write(varints);
  shard.write(rest);
  return crc32c(rest, crc);
}

}  // namespace

Bundle read_bundle(const Folder& folder, const std::string& prefix) {
  return Reader(folder, prefix).read();
}

void write_bundle(const Bundle& bundle, const std::filesystem::path& prefix) {
  Message header(schema()["Header"]);
  header.add_integer("num_shards", 1)
      .add("version", header.blank("version").add_integer("producer", 1));
  Table table{{"", Bytes({}, header.encode())}};

  OutputFile shard(shard_path(prefix, 0, 1));
  const auto written = [&] { return static_cast<int64_t>(shard.size()); };
  for (const auto& [name, stored] : bundle.tensors) {
    Message entry(schema()["Entry"]);
    entry.add_integer("dtype", protobuf::number_of(stored.dtype()));
    entry.add("shape", protobuf::write_shape(stored.extents())).add_integer("offset", written());
    entry.add_integer("crc32c", masked(write_elements(shard, stored.read())));
    entry.add_integer("size", written() - entry.integer("offset"));
    table[name] = Bytes({}, entry.encode());
  }
  for (const auto& [name, opaque] : bundle.opaque) {
    Message entry(schema()["Entry"], opaque.entry);
    entry.clear("shard_id").clear("offset").add_integer("offset", written());
    shard.write(opaque.data.view());
    table[name] = Bytes({}, entry.encode());
  }
  OutputFile index(prefix.string() + ".index");
  index.write(write_table(table));
  shard.commit();
  index.commit();
}

}  // namespace trueshape::checkpoint
