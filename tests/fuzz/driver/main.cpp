// libFuzzer's hooks. `trueshape_fuzzer --target=NAME` takes libFuzzer's own arguments after that.
#include <span>

#include "fuzz/driver/model_mutator.h"
#include "fuzz/targets.h"

namespace {

using namespace trueshape::fuzz;

Target chosen = nullptr;

std::string_view text_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// To libFuzzer, a size of zero means that the mutation failed.
size_t deliver(const std::string& mutant, uint8_t* out, size_t capacity) {
  return mutant.size() > capacity ? 0 : mutant.copy(reinterpret_cast<char*>(out), capacity);
}

}  // namespace

extern "C" {

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so
int LLVMFuzzerInitialize(int* count, char*** arguments) {
  constexpr std::string_view kFlag = "--target=";
  for (const std::string_view word : std::span(*arguments, *count)) {
    const auto found = targets().find(word.starts_with(kFlag) ? word.substr(kFlag.size()) : "");
    if (found != targets().end()) chosen = found->second;
  }
  if (chosen) return 0;
  for (const auto& [name, target] : targets()) fmt::print("{}{}\n", kFlag, name);
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  feed(chosen, text_of(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t capacity, unsigned seed) {
  const bool is_by_bytes = chosen != fuzz_graph && (chosen != fuzz_formats || seed % 2 == 0);
  if (is_by_bytes) return LLVMFuzzerMutate(data, size, capacity);
  return deliver(mutate_model(text_of(data, size), text_of(data, size), seed), data, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other,
                                 size_t other_size, uint8_t* out, size_t capacity, unsigned seed) {
  const std::string_view own = text_of(data, size);
  const std::string_view mate = text_of(other, other_size);
  if (chosen == fuzz_graph || chosen == fuzz_formats) {
    return deliver(mutate_model(own, mate, seed), out, capacity);
  }
  const size_t cut = seed % (std::min(size, other_size) + 1);
  return deliver(std::string(own.substr(0, cut)).append(mate.substr(cut)), out, capacity);
}

}  // extern "C"
