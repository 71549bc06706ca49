#include "trueshape/convert.h"

#include "api/file_of.h"
#include "api/for_cpp.h"
#include "convert/command/convert_file.h"

namespace trueshape {

Conversion convert(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                   const Options& part) {
  return for_cpp(convert_file(file_of(model), path, how, part));
}

}  // namespace trueshape
