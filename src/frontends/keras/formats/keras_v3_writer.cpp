#include "core/base/elements.h"
#include "core/base/model_files.h"
#include "core/base/output_file.h"
#include "frontends/keras/formats/config_upgrade.h"
#include "frontends/keras/formats/keras_writers.h"
#include "frontends/keras/traced/annotations.h"
#include "io/containers/hdf5/writer.h"
#include "io/containers/zip_writer.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

struct Member {
  std::string name;
  std::vector<std::string_view> pieces;
};

hdf5::Node weights_tree(const keras::Document& document) {
  hdf5::Node root;
  root["vars"];  // Keras 2 opens it even if the model has no variables of its own
  const auto add = [&](const std::string& key, const StoredTensor& tensor) {
    root[key].data = tensor;
    if (tensor.dtype() == DType::kBFloat16)
      root[key].attributes["dtype"] = make_strings({}, {"bfloat16"});
  };
  for (const keras::StoredWeight& weight : document.weights) add(weight.name, weight.tensor);
  for (size_t i = 0; i < document.optimizer_state.size(); ++i) {
    const keras::StoredWeight& state = document.optimizer_state[i];
    const bool has_key =
        state.name.starts_with("optimizer/") && state.name.find("/vars/") != std::string::npos;
    add(has_key ? state.name : fmt::format("optimizer/vars/{}", i), state.tensor);
  }
  return root;
}

Json configuration(const keras::Document& document) {
  Json model = upgrade_for_newest_keras(document);
  if (!document.compile.is_null()) {
    model.member("compile_config") = keras::without_annotations(document.compile, document.keys);
  } else if (model["compile_config"] != Json(Json::Object())) {
    model.erase("compile_config");
  }
  return model;
}

void write_archive(std::span<const Member> members, const fs::path& path) {
  ZipWriter archive(path);
  for (const Member& member : members) archive.add(member.name, member.pieces);
  archive.commit();
}

void write_unpacked(std::span<const Member> members, const fs::path& path) {
  for (const Member& member : members) {
    const fs::path place = path_within(path, member.name);
    make_folder(place.parent_path());
    OutputFile file(place);
    for (const std::string_view piece : member.pieces) file.write(piece);
    file.commit();
  }
}

}  // namespace

void write_weights_by_path(const keras::Document& document, const fs::path& path) {
  hdf5::write(path, weights_tree(document));
}

void write_keras_v3(const keras::Document& document, const fs::path& path) {
  if (document.keys != keras::WeightKeys::kByPath) {
    fail(Code::kUnsupportedOp, "{} cannot be saved as .keras without conversion",
         document.file_name);
  }
  Json metadata = document.metadata.is_object() ? document.metadata : Json::Object();
  if (!document.keras_version.empty()) metadata.member("keras_version") = document.keras_version;
  const std::string metadata_text = metadata.dump();
  const std::string config_text = configuration(document).dump();
  const hdf5::EncodedFile weights = hdf5::encode(weights_tree(document));

  std::vector<Member> members = {{"metadata.json", {metadata_text}},
                                 {"config.json", {config_text}},
                                 {"model.weights.h5", weights.pieces}};
  for (const keras::Attachment& attachment : document.attachments) {
    members.push_back({attachment.path, {attachment.contents.view()}});
  }
  path.has_filename() ? write_archive(members, path) : write_unpacked(members, path);
}

}  // namespace trueshape
