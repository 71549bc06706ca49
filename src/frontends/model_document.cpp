#include "frontends/model_document.h"

#include "trueshape/report.h"

namespace trueshape {

std::vector<std::vector<std::string>> ModelDocument::signatures() const { return {}; }

std::vector<GraphInfo> ModelDocument::describe_graphs() const { return {}; }

std::vector<std::string> ModelDocument::output_keys() const { return {}; }

}  // namespace trueshape
