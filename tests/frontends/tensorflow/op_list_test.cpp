// docs/ops.md ends in the list of supported ops. With TRUESHAPE_UPDATE set, this test rewrites it.

#include <cstdlib>

#include <gmock/gmock.h>

#include "core/base/os.h"
#include "core/base/output_file.h"
#include "frontends/tensorflow/node_call.h"

namespace trueshape::tensorflow {
namespace {

constexpr std::string_view kPage = "docs/ops.md";
constexpr std::string_view kHeading = "## The list\n";

// A paragraph for each initial.
std::string list_of_ops() {
  constexpr size_t kWidth = 100;
  std::string text(kHeading);
  char initial = 0;
  for (const std::string_view op : supported_ops()) {
    const std::string word = fmt::format("`{}`", op);
    if (std::exchange(initial, op[0]) != op[0]) {
      text += text.ends_with('\n') ? "\n" : "\n\n";
    } else {
      text += text.size() - text.rfind('\n') + word.size() > kWidth ? '\n' : ' ';
    }
    text += word;
  }
  return text + '\n';
}

TEST(OpList, IsCurrent) {
  const std::string page(os::map_file(kPage).view());
  const size_t start = page.find(kHeading);
  ASSERT_NE(start, std::string::npos);
  if (std::getenv("TRUESHAPE_UPDATE")) {
    write_file(kPage, page.substr(0, start) + list_of_ops());
  } else {
    EXPECT_EQ(page.substr(start), list_of_ops()) << "run this test again with TRUESHAPE_UPDATE=1";
  }
}

}  // namespace
}  // namespace trueshape::tensorflow
