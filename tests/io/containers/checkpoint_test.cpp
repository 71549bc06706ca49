#include "core/base/elements.h"
#include "core/base/os.h"
#include "core/base/output_file.h"
#include "io/containers/checkpoint/bundle.h"
#include "io/containers/checkpoint/crc32c.h"
#include "support/findings.h"
#include "support/graphs.h"
#include "support/scratch_folder.h"

namespace trueshape::checkpoint {
namespace {

class Checkpoint : public testing::Test {
 protected:
  Checkpoint() {
    written_.tensors = {
        {"empty", StoredTensor(Tensor(DType::kInt64, {0, 2}))},
        {"kernel", StoredTensor(random_tensor(DType::kFloat32, {2, 3}, -1, 1, 1))},
        {"words", StoredTensor(make_strings({3}, {"a", "", std::string(200, 'b')}))},
    };
    write_bundle(written_, folder_ / "model");
  }

  void read_everything() const {
    for (const auto& [name, tensor] : read_bundle(Folder(folder_.path()), "model").tensors)
      tensor.read();
  }

  ScratchFolder folder_;
  Bundle written_;
};

TEST(Crc32c, GivesTheStandardCheckValue) {
  EXPECT_EQ(crc32c("123456789"), 0xe3069283);
  EXPECT_EQ(crc32c("3456789", crc32c("12")), 0xe3069283);
}

TEST_F(Checkpoint, ReadsWhatItWrote) {
  const Bundle read = read_bundle(Folder(folder_.path()), "model");
  ASSERT_EQ(read.tensors.size(), written_.tensors.size());
  for (const auto& [name, tensor] : written_.tensors) {
    EXPECT_EQ(relative_error(read.tensors.at(name).read(), tensor.read()), 0) << name;
  }
}

TEST_F(Checkpoint, NoticesAnyChangedByteOfTheData) {
  const auto shard = folder_ / "model.data-00000-of-00001";
  const std::string intact(os::map_file(shard).view());
  for (size_t i = 0; i < intact.size(); ++i) {
    std::string changed = intact;
    changed[i] ^= 1;
    write_file(shard, changed);
    EXPECT_THAT([&] { read_everything(); }, fails_with(Code::kBadFile, "model.data")) << i;
  }
}

TEST_F(Checkpoint, RefusesAnIndexThatIsCutAnywhere) {
  const std::string intact(os::map_file(folder_ / "model.index").view());
  for (size_t size = 0; size < intact.size(); ++size) {
    write_file(folder_ / "model.index", intact.substr(0, size));
    EXPECT_THAT([&] { read_everything(); }, fails_with(Code::kBadFile, "model.index")) << size;
  }
}

}  // namespace
}  // namespace trueshape::checkpoint
