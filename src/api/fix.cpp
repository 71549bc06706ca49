#include "trueshape/fix.h"

#include "api/file_of.h"
#include "api/for_cpp.h"
#include "check/analysis.h"
#include "fix/fix_file.h"

namespace trueshape {

Fix fix(const Model& model, const FixOptions& options) {
  try {
    FixedFile fixed = fix_file(file_of(model), options);
    if (fixed.model) fixed.fix.model = model_of(std::move(*fixed.model));
    return for_cpp(std::move(fixed.fix));
  } catch (const Error& error) {
    return for_cpp(Fix{checking::report_failure(file_of(model), error)});
  }
}

}  // namespace trueshape
