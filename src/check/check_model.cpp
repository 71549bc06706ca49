#include "check/check_model.h"

#include "check/analysis.h"

namespace trueshape::checking {

Report check_model(const ModelFile& model, const Options& options, std::span<const Data> inputs) {
  try {
    const std::vector<UserData> given = read_data(inputs);
    const BoundModel bound_model(model, options, given);
    return given.empty() ? analyse(bound_model)
                         : analyse(bound_model, bound_model.feed(given)).report;
  } catch (const Error& error) {
    return report_failure(model, error);
  }
}

}  // namespace trueshape::checking
