#include "trueshape/model.h"

#include "api/file_of.h"
#include "api/for_cpp.h"
#include "check/analysis.h"
#include "check/check_model.h"
#include "check/summary.h"
#include "frontends/registry/read_model.h"
#include "frontends/registry/staged_model.h"

namespace trueshape {

const ModelFile& file_of(const Model& model) { return *model.file_; }

Model model_of(ModelFile file) { return Model(std::make_shared<const ModelFile>(std::move(file))); }

Model Model::load(const std::filesystem::path& path) {
  return run_for_cpp([&] { return model_of(read_model(path)); });
}

Model Model::load(const std::filesystem::path& architecture, const std::filesystem::path& weights) {
  return run_for_cpp([&] { return model_of(read_model(architecture, weights)); });
}

void Model::save(const std::filesystem::path& path) const {
  StagedModel(*file_, path, Overwrite::kYes).commit();
}

Format Model::format() const { return file_->format; }

bool Model::has_signature() const {
  return std::ranges::any_of(file_->document->signatures(),
                             [](const auto& names) { return !names.empty(); });
}

Summary Model::inspect(const Options& options) const {
  Summary summary;
  std::vector<GraphInfo> graphs;
  try {
    graphs = file_->document->describe_graphs();
    summary = checking::summarize(checking::BoundModel(*file_, options));
  } catch (const Error& error) {
    summary = {checking::report_failure(*file_, error)};
  }
  summary.graphs = std::move(graphs);
  return for_cpp(std::move(summary));
}

Report Model::check(const Options& options, std::span<const Data> inputs) const {
  return for_cpp(checking::check_model(*file_, options, inputs));
}

}  // namespace trueshape
