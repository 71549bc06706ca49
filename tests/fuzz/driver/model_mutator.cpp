#include "fuzz/driver/model_mutator.h"

#include <algorithm>

#include "frontends/tensorflow/formats/tensorflow_proto.h"
#include "frontends/tfjs/formats.h"
#include "fuzz/driver/tree_mutator.h"
#include "fuzz/tar_writer.h"
#include "fuzz/targets.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::fuzz {
namespace {

std::vector<TarEntry> files_of(std::string_view model) {
  const Bytes whole("model", model, nullptr);
  std::vector<TarEntry> files;
  if (has_tar_signature(whole)) attempt([&] { files = read_tar(whole); });
  return files.empty() ? std::vector<TarEntry>{{"", whole}} : files;
}

// Null unless the file is one of TensorFlow's protobufs.
const protobuf::Type* message_type_of(const Bytes& file) {
  using tensorflow::Packaging;
  const std::optional<Packaging> packaging = tensorflow::sniff(file);
  if (!packaging) return nullptr;
  return &tensorflow::schema()[packaging == Packaging::kSavedModel  ? "SavedModel"
                               : packaging == Packaging::kMetaGraph ? "MetaGraphDef"
                                                                    : "GraphDef"];
}

bool describes_model(const TarEntry& file) {
  return file.name != "metadata.json" &&
         (message_type_of(file.contents) != nullptr || tfjs::is_json_object(file.contents));
}

Json tree_of(const Bytes& file) {
  const protobuf::Type* type = message_type_of(file);
  return type ? to_json(protobuf::Message(*type, file)) : Json::parse(file);
}

std::string with_other_tree(const Bytes& file, std::string_view donor, Random& random) {
  Json tree = tree_of(file);
  const std::vector<TarEntry> donated = files_of(donor);
  const auto description = std::ranges::find_if(donated, describes_model);
  const bool is_own = description == donated.end() || description->contents.data() == file.data();
  mutate_tree(tree, is_own ? Json(tree) : tree_of(description->contents), random);
  const protobuf::Type* type = message_type_of(file);
  return type ? from_json(*type, tree, "model").encode() : tree.dump();
}

std::string with_other_bytes(const Bytes& file) {
  std::string bytes(file.view());
  bytes.resize(file.size() + 8);
  bytes.resize(
      LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), file.size(), bytes.size()));
  return bytes;
}

}  // namespace

std::string mutate_model(std::string_view model, std::string_view donor, unsigned seed) {
  Random random(seed);
  std::vector<TarEntry> files = files_of(model);
  auto victim = std::ranges::find_if(files, describes_model);
  if (victim == files.end() || random() % 8 == 0) victim = files.begin() + random() % files.size();
  std::string mutant;
  if (describes_model(*victim)) {
    attempt([&] { mutant = with_other_tree(victim->contents, donor, random); });
  }
  if (mutant.empty()) mutant = with_other_bytes(victim->contents);
  if (victim->name.empty()) return mutant;
  victim->contents = Bytes(victim->name, mutant);
  return write_tar(files);
}

}  // namespace trueshape::fuzz
