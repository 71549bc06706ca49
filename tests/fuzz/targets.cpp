#include "fuzz/targets.h"

#include "core/base/memory_limit.h"

namespace trueshape::fuzz {
namespace {

// A valid file may ask for any amount of memory. This keeps each input quick, and whatever grows
// far beyond it has escaped the limit.
class SmallMemory {
 public:
  SmallMemory() { limit_memory(size_t{2} << 20); }
  SmallMemory(const SmallMemory&) = delete;
  SmallMemory& operator=(const SmallMemory&) = delete;
  ~SmallMemory() { limit_memory(SIZE_MAX); }
};

}  // namespace

const std::map<std::string, Target, std::less<>>& targets() {
  static const std::map<std::string, Target, std::less<>> all = {
      {"archive", fuzz_archive}, {"checkpoint", fuzz_checkpoint}, {"data", fuzz_data},
      {"formats", fuzz_formats}, {"graph", fuzz_graph},           {"hdf5", fuzz_hdf5},
      {"lambda", fuzz_lambda},   {"media", fuzz_media},           {"protobuf", fuzz_protobuf},
  };
  return all;
}

void attempt(FunctionRef<void()> step) {
  try {
    step();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

void feed(Target target, std::string_view input) {
  const SmallMemory limit;
  attempt([&] { target(Bytes("input", input, nullptr)); });
}

}  // namespace trueshape::fuzz
