#include <algorithm>
#include <array>

#include "core/base/integers.h"
#include "core/base/output_file.h"
#include "io/containers/npy.h"
#include "io/containers/zip.h"
#include "io/containers/zip_writer.h"

namespace trueshape {
namespace {

// The header ends on a multiple of this, so that the elements can be used in place.
constexpr int64_t kHeaderAlignment = 64;

// Both endings of a header are valid. Using our own tells our files from those that NumPy saved.
constexpr std::string_view kNumpyEnd = "), }";
constexpr std::string_view kOwnEnd = ")}  ";

std::string encode_header(char kind, size_t width, const Extents& extents) {
  std::string text = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 kind == 'S' || width == 1 ? '|' : '<', kind, width,
                                 fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
  std::string header = std::string(kNpySignature).append({1, 0});
  const int64_t before = header.size() + sizeof(uint16_t);
  text.resize(round_up(before + text.size() + 1, kHeaderAlignment) - before, ' ');
  text.back() = '\n';
  append_number<uint16_t>(header, text.size());
  return header + text;
}

// A .npy file in two pieces, so that numbers need not be copied.
class EncodedArray {
 public:
  explicit EncodedArray(const Tensor& tensor) {
    if (tensor.dtype() == DType::kString) {
      encode_strings(tensor);
      return;
    }
    if (!is_plain(tensor.dtype())) {
      fail(Code::kUnsupportedOp, "a {} cannot be saved as an array", tensor.dtype());
    }
    elements_ = tensor.dtype() == DType::kBFloat16 ? tensor.cast(DType::kFloat32) : tensor;
    // NumPy's kinds are the first letters of the types' names.
    const DType dtype = elements_.dtype();
    header_ = encode_header(name_of(dtype)[0], size_of(dtype), tensor.extents());
  }

  std::array<std::string_view, 2> pieces() const {
    return {header_, std::string_view(elements_.data<char>(), elements_.byte_size())};
  }

 private:
  void encode_strings(const Tensor& tensor) {
    size_t width = 1;
    for (const std::string& text : tensor.values<std::string>())
      width = std::max(width, text.size());
    header_ = encode_header('S', width, tensor.extents());
    elements_ = Tensor(DType::kUInt8, {tensor.size(), static_cast<int64_t>(width)});
    for (int64_t i = 0; i < tensor.size(); ++i) {
      std::ranges::copy(tensor.data<std::string>()[i], elements_.mutable_data<char>() + i * width);
    }
  }

  std::string header_;
  Tensor elements_;
};

}  // namespace

bool holds_written_arrays(const Bytes& file) {
  if (has_npy_signature(file))
    return file.view().substr(0, file.view().find('}') + 1).ends_with(kOwnEnd.substr(0, 2));
  const auto is_array = [](const ZipArchive::Entry& entry) { return entry.name.ends_with(".npy"); };
  return ZipWriter::has_written(file.view()) &&
         std::ranges::all_of(ZipArchive(file).entries(), is_array);
}

void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const EncodedArray array(tensor);
  OutputFile file(path);
  const auto [header, elements] = array.pieces();
  file.write(std::string(header).replace(header.find(kNumpyEnd), kOwnEnd.size(), kOwnEnd));
  file.write(elements);
  file.commit(Sync::kNo);
}

void write_npz(const std::filesystem::path& path, std::span<const NamedArray> arrays) {
  ZipWriter archive(path);
  for (const NamedArray& array : arrays) {
    archive.add(array.name + ".npy", EncodedArray(array.tensor).pieces());
  }
  archive.commit(Sync::kNo);  // they are results, which can be computed again
}

}  // namespace trueshape
