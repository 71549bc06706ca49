#include "core/base/os.h"
#include "core/base/output_file.h"
#include "core/base/output_folder.h"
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

TEST(OutputFolder, AppearsWholeAndReplacesOnlyItsOwnFiles) {
  const ScratchFolder folder;
  const auto write = [&](const char* name, const char* contents, bool commits) {
    OutputFolder output(folder / "out/");
    write_file(output.staging() / name, contents);
    std::vector<std::string> leaving;
    if (std::filesystem::exists(folder / "out" / name)) leaving.emplace_back(name);
    if (commits) output.commit(leaving, {name});
  };
  write("model", "abandoned", false);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  write("notes", "the user's", true);
  write("model", "old", true);
  write("model", "new", true);
  write("model", "abandoned", false);
  EXPECT_EQ(os::map_file(folder / "out/model").view(), "new");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder / "out")), 2);
  EXPECT_THAT([&] { OutputFolder(folder / "out/notes"); }, fails_with(Code::kBadFile, "directory"));
}

}  // namespace
}  // namespace trueshape
