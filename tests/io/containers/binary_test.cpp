// HDF5, zip and NumPy files, against what h5py and NumPy wrote.

#include "core/base/elements.h"
#include "io/containers/deflate.h"
#include "io/containers/hdf5/reader.h"
#include "io/containers/hdf5/writer.h"
#include "io/containers/support.h"
#include "io/containers/zip.h"
#include "io/containers/zip_writer.h"
#include "support/scratch_folder.h"

namespace trueshape {
namespace {

// Datasets under their paths, and attributes under "path@name".
Arrays arrays_in_hdf5(const Bytes& file) {
  Arrays arrays;
  const auto add = [&](const hdf5::Object& object) {
    if (object.is_dataset()) arrays[object.path()] = object.data().read();
    for (const std::string& name : object.attribute_names()) {
      arrays[object.path() + "@" + name] = *object.attribute(name);
    }
  };
  const hdf5::Object root = hdf5::Object::open(file);
  add(root);
  root.visit(add);
  return arrays;
}

bool lies_in(const Tensor& tensor, const Bytes& file) {
  return tensor.data<char>() >= file.data() && tensor.data<char>() < file.data() + file.size();
}

TEST(Hdf5, ReadsBothGenerationsOfTheFormat) {
  for (const char* name : {"earliest.h5", "latest.h5"}) {
    SCOPED_TRACE(name);
    expect_same(arrays_in_hdf5(fixture(name)), arrays_in(fixture("hdf5.expected.npz")));
    expect_to_survive_damage(fixture(name), 150, arrays_in_hdf5);
  }
}

TEST(Hdf5, HoldsEachKindOfStructureToItsChecksum) {
  const std::string intact(fixture("latest.h5").view());
  const auto is_refused = [&](size_t place) {
    std::string damaged = intact;
    damaged[place] ^= 0x40;
    return testing::Value([&] { arrays_in_hdf5(Bytes("damaged", damaged)); },
                          fails_with(Code::kBadFile, "checksum"));
  };
  // Only a checksum can tell of the superblock's flags, or of the version after a signature.
  EXPECT_TRUE(is_refused(11));
  for (const char* kind :
       {"OHDR", "OCHK", "BTHD", "BTIN", "BTLF", "FRHP", "FHIB", "FHDB", "FAHD", "FADB"}) {
    // Some are never read, such as those of the index by the order of creation.
    size_t place = intact.find(kind);
    while (place < intact.size() && !is_refused(place + 4)) place = intact.find(kind, place + 1);
    EXPECT_LT(place, intact.size()) << kind;
  }
}

TEST(Hdf5, FindsMembersAndText) {
  const hdf5::Object root = hdf5::Object::open(fixture("earliest.h5"));
  EXPECT_FALSE(root.find("types/absent/deeper"));
  EXPECT_THAT(*root.texts("names"), testing::ElementsAre("dense", "dense_1"));
  EXPECT_THAT(*root.texts("none"), testing::IsEmpty());
  EXPECT_THAT([&] { root.at("types").data(); }, fails_with(Code::kBadFile, "not a dataset"));
}

TEST(Hdf5, RefusesCirclesOtherFilesAndWhatWasNeverWritten) {
  const hdf5::Object root = hdf5::Object::open(fixture("faulty.h5"));
  const std::map<std::string, std::string> faults = {
      {"group/again", "contains itself"}, {"circle", "in a circle"},
      {"elsewhere", "another file"},      {"outside", "other files"},
      {"unwritten", "never written"},     {"half_written", "never written"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { root.at(fault.first).data(); }, fails_with(Code::kBadFile, fault.second));
  }
  EXPECT_THAT([] { hdf5::Object::open(fixture("latest.h5").slice(0, 9000)); },
              fails_with(Code::kBadFile, "cut short: it has 9000 bytes"));
}

TEST(Hdf5, ReadsWhatItWritesInPlace) {
  Arrays arrays = arrays_in(fixture("hdf5.expected.npz"));
  arrays["/@huge"] = make_strings({}, {std::string(100'000, 'x')});
  hdf5::Node root;
  for (const auto& [name, tensor] : arrays) {
    const size_t mark = name.find('@');
    hdf5::Node& node = root[name.substr(0, mark)];
    if (mark == std::string::npos) {
      node.data = StoredTensor(tensor);
    } else {
      node.attributes[name.substr(mark + 1)] = tensor;
    }
  }
  const ScratchFolder folder;
  hdf5::write(folder / "out.h5", root);
  const Bytes file = os::map_file(folder / "out.h5");
  expect_same(arrays_in_hdf5(file), arrays);
  EXPECT_TRUE(lies_in(hdf5::Object::open(file).at("chunked").data().read(), file));
}

TEST(Zip, VerifiesAStoredEntry) {
  const ScratchFolder folder;
  ZipWriter writer(folder / "a.zip");
  writer.add("assets\\words.txt", "contents");
  writer.commit();
  std::string bytes(os::map_file(folder / "a.zip").view());
  ASSERT_EQ(bytes.find("contents") % 64, 0);
  bytes[bytes.find("contents")] = 'C';
  const ZipArchive archive(Bytes("a.zip", bytes));
  EXPECT_THAT([&] { archive.read(*archive.find("assets/words.txt")); },
              fails_with(Code::kBadFile, "a.zip/assets/words.txt: corrupt"));
}

TEST(Zip, HoldsMoreEntriesThanSixteenBitsCount) {
  const ScratchFolder folder;
  ZipWriter writer(folder / "a.zip");
  for (int i = 0; i < 0x10001; ++i) writer.add(std::to_string(i), "x");
  writer.commit();
  EXPECT_EQ(ZipArchive(os::map_file(folder / "a.zip")).entries().size(), 0x10001);
}

TEST(Zip, RefusesBombs) {
  const Bytes packed("bomb", std::string(8 << 20, '\0'));
  EXPECT_THAT([&] { inflate(packed, uint64_t{4} << 30, Framing::kRaw); },
              fails_with(Code::kBadFile, "claim to unpack"));
}

TEST(Npy, ReadsEveryVersionOrderAndType) {
  const Arrays arrays = arrays_in(fixture("arrays.npz"));
  expect_same(arrays, arrays_in(fixture("arrays.expected.npz")));
  EXPECT_THAT(load_all<double>(arrays.at(">f4").rows(0, 1)),
              testing::ElementsAre(-20, -19, -18, -17, -16, -15, -14, -13, -12));
  EXPECT_THAT([] { read_npy(fixture("pickle.npy")); }, fails_with(Code::kBadFile, "pickle"));
}

TEST(Npy, SurvivesDamage) {
  expect_to_survive_damage(fixture("arrays.npz"), 200, read_npz);
  for (const char* name : {"fortran.npy", "unicode.npy"}) {
    const ZipArchive archive(fixture("arrays.npz"));
    expect_to_survive_damage(archive.read(*archive.find(name)), 300, read_npy);
  }
}

TEST(Npy, WritesWhatNumPyWrites) {
  const ScratchFolder folder;
  const ZipArchive expected(fixture("arrays.expected.npz"));
  write_npz(folder / "out.npz", read_npz(expected.file()));
  const ZipArchive written(os::map_file(folder / "out.npz"));
  ASSERT_EQ(written.entries().size(), expected.entries().size());
  for (size_t i = 0; i < written.entries().size(); ++i) {
    EXPECT_EQ(written.read(written.entries()[i]).view(),
              expected.read(expected.entries()[i]).view());
  }
  EXPECT_TRUE(lies_in(read_npz(written.file())[1].tensor, written.file()));

  const NamedArray halves{"x", make_floats(DType::kBFloat16, {1}, {1.5})};
  write_npz(folder / "halves.npz", {&halves, 1});
  EXPECT_EQ(spelled(read_npz(os::map_file(folder / "halves.npz"))[0].tensor),
            "float32 [1] 0000c03f");
}

}  // namespace
}  // namespace trueshape
