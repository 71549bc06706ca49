// What the fuzzer feeds its inputs to. Each target does all that can be done with a file of its
// kind, and may throw an Error. Any other exception is a bug.
#pragma once

#include <map>
#include <string>

#include "core/base/bytes.h"
#include "core/base/function_ref.h"

namespace trueshape::fuzz {

using Target = void (*)(const Bytes& input);

// By name.
const std::map<std::string, Target, std::less<>>& targets();

// Drops an Error, so that one refusal does not hide the rest of a file from the fuzzer.
void attempt(FunctionRef<void()> step);

void feed(Target target, std::string_view input);

void fuzz_archive(const Bytes& input);
void fuzz_checkpoint(const Bytes& input);
void fuzz_data(const Bytes& input);
void fuzz_hdf5(const Bytes& input);
void fuzz_lambda(const Bytes& input);
void fuzz_media(const Bytes& input);
void fuzz_protobuf(const Bytes& input);

// These take a model's one file or a tar of its folder, as the command does.
void fuzz_formats(const Bytes& input);
void fuzz_graph(const Bytes& input);

}  // namespace trueshape::fuzz
