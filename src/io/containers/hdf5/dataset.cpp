#include "io/containers/hdf5/dataset.h"

#include "core/base/borrowed_files.h"
#include "io/containers/hdf5/chunks.h"

namespace trueshape::hdf5 {
namespace {

StoredTensor from_one_piece(const File& file, const ArrayType& type, const Bytes& stored) {
  if (type.encoding == ArrayType::Encoding::kLittleEndian)
    return {type.dtype, type.extents, stored};
  return {type.dtype, type.extents, [=] {
            verify_before_use(stored);
            return decode_array(file, type, stored);
          }};
}

}  // namespace

StoredTensor read_dataset(const File& file, const Header& header, const std::string& path) {
  const Bytes& bytes = file.bytes();
  const auto datatype = header.find(MessageType::kDatatype);
  const auto dataspace = header.find(MessageType::kDataspace);
  const auto layout_message = header.find(MessageType::kLayout);
  if (!datatype || !dataspace || !layout_message) bytes.fail("`{}` is not a dataset", path);
  const ArrayType type = read_array_type(file, path, *datatype, *dataspace);
  if (type.byte_size == 0) return StoredTensor(Tensor(type.dtype, type.extents));

  Cursor layout = file.over(*layout_message);
  const uint8_t version = layout.byte();
  if (version < 3) bytes.fail("`{}` is corrupt, or older than HDF5 1.6.3", path);
  const auto layout_class = static_cast<Layout>(layout.byte());
  if (layout_class > Layout::kChunked || header.find(MessageType::kExternalFiles)) {
    bytes.fail("`{}` keeps its data in other files, which a model may not reach", path);
  }
  if (layout_class == Layout::kCompact) {
    return from_one_piece(file, type,
                          layout.take(layout.read<uint16_t>()).slice(0, type.byte_size));
  }
  if (layout_class == Layout::kContiguous) {
    const uint64_t address = layout.address();
    if (address == kNoAddress) bytes.fail("`{}` was never written: the save broke off", path);
    const uint64_t size = layout.length();
    if (size != type.byte_size) {
      bytes.fail("corrupt: `{}`, {} of shape {}, has {} bytes", path, type.dtype, type.extents,
                 size);
    }
    return from_one_piece(file, type, bytes.slice(address, size));
  }
  const auto filters = header.find(MessageType::kFilters);
  const auto chunks = std::make_shared<const ChunkedStorage>(
      file, path, type, filters ? read_filters(file.over(*filters), path) : std::vector<Filter>(),
      version, layout);
  return {type.dtype, type.extents, [=] {
            verify_before_use(file.bytes());
            return decode_array(file, type, chunks->assemble());
          }};
}

}  // namespace trueshape::hdf5
