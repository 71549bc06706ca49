#pragma once

#include "cli/command.h"
#include "core/base/fail.h"
#include "trueshape/target.h"

namespace trueshape::cli {

constexpr std::string_view kTargets =
    "tfjs-cpu, tfjs-wasm, tfjs-webgl, tfjs-webgl-f16 or tfjs-webgpu";
constexpr Option kTarget{"--target", "T", kTargets};

inline std::optional<Target> target_of(const Arguments& arguments) {
  if (!arguments.has(kTarget.flag)) return std::nullopt;
  const std::optional<Target> target = parse_target(arguments.text(kTarget.flag));
  if (!target)
    fail_with_cause(kTarget.flag, Code::kUsage, "--target is {}, not `{}`", kTargets,
                    arguments.text(kTarget.flag));
  return target;
}

}  // namespace trueshape::cli
