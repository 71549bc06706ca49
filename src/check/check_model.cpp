#include "check/check_model.h"

#include "check/analysis.h"

namespace trueshape::diagnose {

Report check_model(const ModelFile& model, const Options& options, std::span<const Data> inputs) {
  try {
    const std::vector<Given> given = read_data(inputs);
    const Question question(model, options, given);
    return given.empty() ? analyse(question) : analyse(question, question.feed(given)).report;
  } catch (const Error& error) {
    return report_failure(model, error);
  }
}

}  // namespace trueshape::diagnose
