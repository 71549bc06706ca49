#include "io/containers/hdf5/reader.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "io/containers/hdf5/array_type.h"
#include "io/containers/hdf5/dataset.h"
#include "io/containers/hdf5/header.h"

namespace trueshape::hdf5 {
namespace {

constexpr int kDeepestNesting = 256;
constexpr int kMostSoftLinks = 16;  // as in libhdf5

// Keeps the headers that were read, since most paths pass through the same few groups.
class OpenFile : public File {
 public:
  using File::File;

  const Header& header(uint64_t address) {
    const std::scoped_lock lock(mutex_);
    auto found = headers_.find(address);
    if (found == headers_.end())
      found = headers_.emplace(address, read_header(*this, address)).first;
    return found->second;
  }

  const std::vector<Attribute>& attributes(const Header& header) {
    const std::scoped_lock lock(mutex_);
    auto found = attributes_.find(&header);
    if (found == attributes_.end())
      found = attributes_.emplace(&header, read_attributes(*this, header)).first;
    return found->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, Header> headers_;
  std::unordered_map<const Header*, std::vector<Attribute>> attributes_;
};

}  // namespace

struct Object::State {
  std::shared_ptr<OpenFile> file;
  const Header* header;
  std::string path;
  std::shared_ptr<const State> parent;
};

bool has_signature(const Bytes& file) { return File::find_superblock(file.view()).has_value(); }

Object Object::open(const Bytes& file) {
  const auto open_file = std::make_shared<OpenFile>(file);
  return Object(
      std::make_shared<State>(State{open_file, &open_file->header(open_file->root()), "/", {}}));
}

const std::string& Object::path() const { return state_->path; }

bool Object::is_dataset() const { return state_->header->find(MessageType::kLayout).has_value(); }

std::optional<Object> Object::member(std::string_view name, int& soft_links) const {
  const std::vector<Link>& links = state_->header->links;
  const auto link = std::ranges::lower_bound(links, name, {}, &Link::name);
  if (link == links.end() || link->name != name) return std::nullopt;

  const Bytes& bytes = state_->file->bytes();
  State child{state_->file, nullptr, (state_->parent ? path() + "/" : "/").append(name), state_};
  if (link->kind == Link::Kind::kExternal) {
    bytes.fail("`{}` links to another file, which a model may not reach", child.path);
  }
  if (link->kind == Link::Kind::kSoft) {
    if (++soft_links > kMostSoftLinks) bytes.fail("the link `{}` leads in a circle", child.path);
    const std::optional<Object> target = follow(link->target, soft_links);
    if (!target) bytes.fail("`{}` links to `{}`, which is missing", child.path, link->target);
    child.header = target->state_->header;
  } else {
    child.header = &state_->file->header(link->address);
  }

  int depth = 0;
  for (const State* above = state_.get(); above; above = above->parent.get()) {
    if (above->header == child.header) bytes.fail("the group `{}` contains itself", above->path);
    if (++depth > kDeepestNesting) bytes.fail("groups nest more than {} deep", kDeepestNesting);
  }
  return Object(std::make_shared<State>(std::move(child)));
}

std::optional<Object> Object::follow(std::string_view path, int& soft_links) const {
  std::optional<Object> object = *this;
  while (path.starts_with('/') && object->state_->parent) object = Object(object->state_->parent);
  while (object && !path.empty()) {
    const std::string_view step = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(step.size() + 1, path.size()));
    if (!step.empty() && step != ".") object = object->member(step, soft_links);
  }
  return object;
}

std::optional<Object> Object::find(std::string_view path) const {
  int soft_links = 0;
  return follow(path, soft_links);
}

Object Object::at(std::string_view path) const {
  const std::optional<Object> object = find(path);
  if (!object) state_->file->bytes().fail("the group `{}` has no `{}`", state_->path, path);
  return *object;
}

void Object::visit(FunctionRef<void(const Object&)> visitor) const {
  // Even without a cycle, groups that are linked many times can make exponentially many paths.
  uint64_t budget = state_->file->bytes().size() / 8;
  visit(visitor, budget);
}

void Object::visit(FunctionRef<void(const Object&)> visitor, uint64_t& budget) const {
  for (const Link& link : state_->header->links) {
    if (budget-- == 0) state_->file->bytes().fail("its groups link to each other too many times");
    int soft_links = 0;
    const Object object = *member(link.name, soft_links);
    visitor(object);
    object.visit(visitor, budget);
  }
}

StoredTensor Object::data() const { return read_dataset(*state_->file, *state_->header, path()); }

std::vector<std::string> Object::attribute_names() const {
  std::vector<std::string> names;
  for (const Attribute& attribute : state_->file->attributes(*state_->header)) {
    names.emplace_back(attribute.name);
  }
  return names;
}

std::optional<Tensor> Object::attribute(std::string_view name) const {
  const File& file = *state_->file;
  const std::vector<Attribute>& attributes = state_->file->attributes(*state_->header);
  const auto found = std::ranges::lower_bound(attributes, name, {}, &Attribute::name);
  if (found == attributes.end() || found->name != name) return std::nullopt;
  const ArrayType type = read_array_type(file, name, found->datatype, found->dataspace);
  return decode_array(file, type, file.over(found->elements).take(type.byte_size));
}

std::optional<std::vector<std::string>> Object::texts(std::string_view name) const {
  const std::optional<Tensor> value = attribute(name);
  if (!value) return std::nullopt;
  if (value->size() == 0) return std::vector<std::string>();
  if (value->dtype() != DType::kString) {
    state_->file->bytes().fail("the attribute `{}` of `{}` should be text, not {}", name, path(),
                               value->dtype());
  }
  const auto strings = value->values<std::string>();
  return std::vector(strings.begin(), strings.end());
}

}  // namespace trueshape::hdf5
