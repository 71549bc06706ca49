// Changing a model so that it still parses, which changing its bytes seldom does.
#pragma once

#include <cstdint>
#include <string>

// libFuzzer's own mutations.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

namespace trueshape::fuzz {

// Each model is one file or a tar of several. The result may borrow parts of `donor`.
std::string mutate_model(std::string_view model, std::string_view donor, unsigned seed);

}  // namespace trueshape::fuzz
