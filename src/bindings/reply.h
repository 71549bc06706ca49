#pragma once

#include "bindings/live_model.h"
#include "io/containers/json.h"
#include "trueshape/report.h"
#include "trueshape/tensor.h"

namespace trueshape::bindings {

// What a call gives back. Its JSON is an object, or null if there is nothing to say.
struct Reply {
  // Under "report": the JSON of docs/cli.md, in which the whole and each finding have a "text" too.
  Reply& with(const Report& report);
  Reply& with(std::string_view key, Json value);
  // The caller is to raise an error.
  static Reply refusal(const Report& report);
  // Refuses unless the verdict is ok, and tells each of the model's warnings once.
  static Reply judged(const Report& report, LiveModel& live);
  // Judged, with the outputs as its tensors. It has their "names" if there are several.
  static Reply of(Prediction prediction, LiveModel& live, bool always_names);

  Json json;
  std::vector<Tensor> tensors;
};

}  // namespace trueshape::bindings
