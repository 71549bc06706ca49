#include "base/os.h"
#include "base/output_file.h"
#include "support/findings.h"
#include "support/scratch_folder.h"

namespace trueshape {
namespace {

TEST(ByteReader, NamesTheFileThatEndsTooSoon) {
  ByteReader reader(Bytes("short.bin", std::string("\xac\x02\x07", 3)));
  EXPECT_EQ(reader.read_varint(), 300);
  EXPECT_THAT([&] { reader.read<uint32_t>(); }, fails_with(Code::kBadFile, "short.bin: cut short"));
}

TEST(MapFile, SaysWhyItCannot) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { os::map_file(folder / "absent"); }, fails_with(Code::kBadFile, "No such file"));
  EXPECT_THAT([&] { os::map_file(folder.path()); }, fails_with(Code::kBadFile, "a folder"));
}

TEST(OutputFile, LeavesTheOldFileAndNoLitterUnlessCommitted) {
  const ScratchFolder folder;
  write_file(folder / "out", "old");
  OutputFile(folder / "out").write("new");
  EXPECT_EQ(os::map_file(folder / "out").view(), "old");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 1);
}

}  // namespace
}  // namespace trueshape
