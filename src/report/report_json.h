// Reports as the JSON that docs/cli.md promises.
#pragma once

#include "io/containers/json.h"
#include "report/finding_json.h"
#include "trueshape/fix.h"
#include "trueshape/report.h"

namespace trueshape::report {

Json to_json(const TensorInfo& tensor);
Json to_json(const LayerInfo& layer);
Json to_json(const Report& report, Interface interface);
Json to_json(const Change& change);

// JSON cannot represent NaN or infinity, so those become null.
Json finite_or_null(std::optional<double> number);

// An array of what `convert` makes of each item.
template <class Range, class Convert>
Json json_array(const Range& items, const Convert& convert) {
  Json::Array array;
  for (const auto& item : items) array.emplace_back(convert(item));
  return array;
}

template <class Range>
Json json_array(const Range& items) {
  return json_array(items, []<class T>(const T& item) {
    if constexpr (std::convertible_to<T, Json>) {
      return Json(item);
    } else {
      return to_json(item);
    }
  });
}

}  // namespace trueshape::report
