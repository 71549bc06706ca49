#include <charconv>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/base/stored_tensor.h"
#include "core/base/tensor_access.h"
#include "core/base/utf8.h"
#include "io/containers/npy.h"
#include "io/containers/numbers.h"
#include "io/containers/zip.h"

namespace trueshape {
namespace {

constexpr size_t kHighestRank = 64;
constexpr size_t kNone = std::string_view::npos;

struct Header {
  std::string_view descr;  // "<f4": byte order, kind and size
  bool is_fortran = false;
  Extents extents;

  bool is_big_endian() const { return descr[0] == '>'; }
  char kind() const { return descr[1]; }
};

// The header is a Python dictionary with three keys. Returns the text from the value of `key` on.
std::string_view value_of(const Bytes& header, std::string_view key) {
  const std::string_view text = header.view();
  const size_t start = text.find_first_not_of(": ", text.find(':', text.find(key)));
  if (start == kNone) header.fail("corrupt: its header has no `{}`", key);
  return text.substr(start);
}

// "(3, 4)", or "(3L, 4L)" from Python 2.
Extents parse_shape(const Bytes& header) {
  std::string_view text = value_of(header, "shape");
  Extents extents;
  while (extents.size() <= kHighestRank) {
    text.remove_prefix(std::min(text.find_first_not_of("(L, "), text.size()));
    if (text.starts_with(')')) return extents;
    int64_t extent = -1;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), extent).ptr -
                       text.data());
    if (extent < 0) break;
    extents.push_back(extent);
  }
  header.fail("corrupt: its header has no valid shape");
}

Header read_header(ByteReader& reader) {
  const Bytes& file = reader.bytes();
  if (!has_npy_signature(file)) file.fail("not a .npy file");
  reader.skip(kNpySignature.size());
  const auto version = reader.read<uint8_t>();
  if (version < 1 || version > 3) file.fail("corrupt or too new: .npy version {}", version);
  reader.skip(1);
  const Bytes header = reader.take(reader.read_unsigned(version == 1 ? 2 : 4));
  std::string_view descr = value_of(header, "descr");
  if (descr.starts_with('[')) {
    file.fail("holds records with named fields; save each field as an array of its own");
  }
  descr = descr.substr(1, descr.find(descr[0], 1) - 1);
  if (descr.size() < 2) file.fail("corrupt: its header has no valid type");
  if (descr[1] == 'O') {
    file.fail(
        "holds Python objects as a pickle, which can run code and is never loaded; save an "
        "array of numbers or strings whose rows have equal length");
  }
  return {descr, value_of(header, "fortran_order").starts_with("True"), parse_shape(header)};
}

DType dtype_of(char kind, int64_t width) {
  if (kind == 'S' || kind == 'U') return width > 0 ? DType::kString : DType::kUnknown;
  if (kind == 'b' && width == 1) return DType::kBool;
  if (kind == 'V' && width == 2) return DType::kBFloat16;  // as ml_dtypes saves it
  const std::string_view family = kind == 'f'   ? "float"
                                  : kind == 'i' ? "int"
                                  : kind == 'u' ? "uint"
                                  : kind == 'c' ? "complex"
                                                : "";
  return parse_dtype(fmt::format("{}{}", family, 8 * width)).value_or(DType::kUnknown);
}

Tensor read_strings(const Header& header, int64_t width, ByteReader& reader) {
  Tensor tensor(DType::kString, header.extents);
  for (std::string& text : tensor.mutable_values<std::string>()) {
    if (header.kind() == 'S') text = reader.text(width);
    for (int64_t i = 0; header.kind() == 'U' && i < width; i += 4) {
      const auto unit = reader.read<uint32_t>();
      append_utf8(text, header.is_big_endian() ? __builtin_bswap32(unit) : unit);
    }
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return tensor;
}

// `stored` holds its elements with the first axis changing fastest.
Tensor from_fortran_order(const Tensor& stored) {
  const Extents& extents = stored.extents();
  Tensor ordered = TensorAccess::uninitialized(stored.dtype(), extents);
  for (int64_t to = 0; to < ordered.size(); ++to) {
    int64_t from = 0;
    int64_t rest = to;
    for (size_t axis = extents.size(); axis-- > 0; rest /= extents[axis]) {
      from = from * extents[axis] + rest % extents[axis];
    }
    copy_elements(stored, from, ordered, to, 1);
  }
  return ordered;
}

}  // namespace

bool has_npy_signature(const Bytes& file) { return file.view().starts_with(kNpySignature); }

Tensor read_npy(const Bytes& file) {
  ByteReader reader(file);
  const Header header = read_header(reader);
  int32_t length = 0;
  std::from_chars(header.descr.data() + 2, header.descr.data() + header.descr.size(), length);
  const int64_t width = int64_t{length} * (header.kind() == 'U' ? 4 : 1);
  const DType dtype = dtype_of(header.kind(), width);
  if (dtype == DType::kUnknown)
    file.fail("holds the type `{}`, which no model takes", header.descr);

  // In floating point, since the product may overflow.
  double needed = width;
  for (const int64_t extent : header.extents) needed *= std::max<int64_t>(extent, 1);
  if (needed >= 0x1p63) file.fail("corrupt: it has the impossible shape {}", header.extents);
  if (element_count(header.extents) == 0) needed = 0;
  if (needed > reader.remaining()) {
    file.fail("cut short: {} of shape {} needs {:.0f} bytes, but {} are there", dtype,
              header.extents, needed, reader.remaining());
  }
  Tensor tensor = dtype == DType::kString
                      ? read_strings(header, width, reader)
                      : StoredTensor(dtype, header.extents, reader.take(needed)).read();
  if (header.is_big_endian() && is_plain(dtype)) {
    tensor = tensor.clone();
    swap_byte_order(tensor);
  }
  return header.is_fortran ? from_fortran_order(tensor) : tensor;
}

std::vector<NamedArray> read_npz(const Bytes& file) {
  constexpr std::string_view kSuffix = ".npy";
  const ZipArchive archive(file);
  std::vector<NamedArray> arrays;
  for (const ZipArchive::Entry& entry : archive.entries()) {
    if (!entry.name.ends_with(kSuffix) || entry.name.starts_with("__MACOSX/")) continue;
    arrays.push_back(
        {entry.name.substr(0, entry.name.size() - kSuffix.size()), read_npy(archive.read(entry))});
  }
  return arrays;
}

}  // namespace trueshape
