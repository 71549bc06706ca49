#include "api/custom_objects.h"

#include "core/base/fail.h"

namespace trueshape {

void import_custom_objects(const std::filesystem::path& file) {
  const Json failure =
      ask_tracer(Json::Object{{"ask", "import"}, {"file", file.string()}}).facts["failure"];
  if (failure.is_null()) return;
  const std::string place =
      failure["file"].is_string()
          ? fmt::format("{}:{}", failure["file"].as_string(), failure.at("line").as_integer())
          : file.string();
  fail_with_cause(file.string(), Code::kBadFile, "{}: {}", place,
                  failure.at("message").as_string());
}

}  // namespace trueshape
