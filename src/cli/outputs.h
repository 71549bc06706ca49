// Where a command may write. docs/outputs.md has the rules.
#pragma once

#include "cli/command.h"
#include "core/base/bytes.h"
#include "trueshape/saving.h"

namespace trueshape::cli {

constexpr Option kForce{"--force", "", "replace a model or an input that is where an output goes"};

// A kind of file that can be computed again, and so may replace an earlier one of its kind.
struct ResultKind {
  std::string_view contents;  // "a history"
  std::vector<std::string_view> extensions;
  bool (*is_one)(const Bytes& file);
};

// Returns the path that `flag` gives, or an empty one if the flag is absent. Throws if the file
// cannot or must not be written, so that the user learns of that before the work is done.
std::filesystem::path result_path(const Arguments& arguments, std::string_view flag,
                                  const ResultKind& kind);

// Returns the path that `flag` gives. Without --force, it must not be a file the command reads.
std::filesystem::path output_path(const Arguments& arguments, std::string_view flag = "-o");

// The format of --to, or else the one that the extension of `path` names, or else the model's own.
Format output_format(const Arguments& arguments, const std::filesystem::path& path,
                     const Model& model);

}  // namespace trueshape::cli
