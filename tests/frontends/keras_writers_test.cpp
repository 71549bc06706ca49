#include "frontends/keras/formats/keras_writers.h"

#include "core/base/elements.h"
#include "frontends/keras/formats/keras_h5.h"
#include "frontends/registry/read_model.h"
#include "frontends/registry/staged_model.h"
#include "frontends/tfjs/tfjs_layers.h"
#include "io/containers/support.h"
#include "support/scratch_folder.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

keras::StoredWeight stored(std::string group, std::string name, double value) {
  return {std::move(group), std::move(name), StoredTensor(make_scalar(DType::kFloat32, value))};
}

keras::Document document_of(keras::WeightKeys keys, keras::StoredWeight weight,
                            keras::StoredWeight state) {
  keras::Document document;
  document.model = Json::Object{{"config", Json::Object{{"name", "model"}}}};
  document.compile = Json::Object{{"loss", "mse"}};
  document.keys = keys;
  document.weights = {std::move(weight)};
  document.optimizer_state = {std::move(state)};
  return document;
}

std::vector<std::string> contents_of(const keras::Document& document) {
  std::vector<std::string> lines = {document.keras_version, document.compile.dump(),
                                    document.model["config"].dump()};
  for (const auto* weights : {&document.weights, &document.optimizer_state}) {
    lines.push_back(std::to_string(weights->size()));
    for (const keras::StoredWeight& weight : *weights) {
      lines.push_back(weight.name + " " + spelled(weight.tensor.read()));
    }
  }
  for (const keras::Attachment& attachment : document.attachments) {
    lines.push_back(fmt::format("{} {}", attachment.path, attachment.contents.view()));
  }
  return lines;
}

keras::Document read_layers_model(const fs::path& path) {
  return read_tfjs_layers(Folder(path.parent_path()), path.string(),
                          Json::parse(os::map_file(path)));
}

void put(const keras::Document& document, Format format, const fs::path& path) {
  StagedModel({.format = format, .document = document}, path, Overwrite::kNo).commit();
}

TEST(KerasWriters, KeepAttachmentsPackedOrUnpacked) {
  const ScratchFolder folder;
  keras::Document document =
      document_of(keras::WeightKeys::kByPath, stored("", "layers/dense/vars/0", 1),
                  stored("", "optimizer/vars/0", 3));
  document.attachments.push_back({"assets/layers/lookup/vocabulary.txt", Bytes("", "a\nb")});
  for (const char* name : {"packed.keras", "unpacked/"}) {
    put(document, Format::kKerasV3, folder / name);
    EXPECT_EQ(contents_of(*read_model(folder / name).as<keras::Document>()), contents_of(document));
  }
  document.attachments.push_back({"../outside", Bytes("", "")});
  EXPECT_THAT([&] { put(document, Format::kKerasV3, folder / "other/"); },
              fails_with(Code::kBadFile));
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder.path())), 2);
}

TEST(KerasWriters, SplitAListOfNamesThatOutgrowsAnAttribute) {
  const ScratchFolder folder;
  keras::Document document = document_of(
      keras::WeightKeys::kByLayer, stored("dense", "dense/bias:0", 1), stored("", "iter:0", 3));
  for (int i = 0; i < 4200; ++i)
    document.optimizer_state.push_back(stored("", fmt::format("m{}:0", i), i));
  write_keras_h5(document, folder / "long.h5");
  EXPECT_EQ(contents_of(read_keras_h5(os::map_file(folder / "long.h5"))), contents_of(document));
}

TEST(KerasWriters, PutTwoLayersModelsInOneFolder) {
  const ScratchFolder folder;
  const auto with_bias = [](double bias) {
    return document_of(keras::WeightKeys::kByName, stored("", "dense/bias", bias),
                       stored("", "iter", 3));
  };
  const keras::Document first = with_bias(1);
  const keras::Document second = with_bias(2);
  put(first, Format::kTfjsLayersModel, folder / "web");
  put(second, Format::kTfjsLayersModel, folder / "web/trained.json");
  EXPECT_EQ(contents_of(read_layers_model(folder / "web/model.json")), contents_of(first));
  EXPECT_EQ(contents_of(read_layers_model(folder / "web/trained.json")), contents_of(second));
}

}  // namespace
}  // namespace trueshape
