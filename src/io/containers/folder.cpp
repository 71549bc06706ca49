#include "io/containers/folder.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "core/base/model_files.h"
#include "core/base/os.h"
#include "io/containers/deflate.h"
#include "io/containers/tar.h"
#include "io/containers/zip.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

fs::path or_here(const fs::path& path) { return path.empty() ? "." : path; }

// Empty if there is nothing at `path`.
fs::path real_path(const fs::path& path) {
  std::error_code absent;
  return fs::canonical(or_here(path), absent);
}

bool is_litter(std::string_view name) { return name.starts_with('.') || name == "__MACOSX"; }

}  // namespace

struct Folder::Archive {
  void add(const Bytes& file, std::string_view name, std::function<Bytes()> read) {
    // As tar and unzip do, an absolute name is taken as a relative one.
    const fs::path relative = fs::path(name).relative_path().lexically_normal();
    if (leaves_folder(relative.string())) file.fail("its entry `{}` leads out of it", name);
    entries[relative.generic_string()] = std::move(read);
  }

  std::map<std::string, std::function<Bytes()>> entries;
};

Folder::Folder(fs::path path) : path_(std::move(path)), bounds_{real_path(path_)} {}

bool Folder::is_archive(const Bytes& file) {
  return ZipArchive::has_signature(file) || has_gzip_signature(file) || has_tar_signature(file);
}

Folder Folder::of_archive(const Bytes& file) {
  const auto archive = std::make_shared<Archive>();
  Folder folder;
  folder.path_ = file.file_name();
  folder.archive_ = archive;
  if (ZipArchive::has_signature(file)) {
    const auto zip = std::make_shared<const ZipArchive>(file);
    for (const ZipArchive::Entry& entry : zip->entries()) {
      archive->add(file, entry.name, [zip, entry] { return zip->read(entry); });
    }
    return folder;
  }
  const Bytes plain = has_gzip_signature(file) ? gunzip(file) : file;
  const std::vector<TarEntry> entries =
      has_tar_signature(plain) ? read_tar(plain) : std::vector<TarEntry>{{"content", plain}};
  for (const TarEntry& entry : entries) {
    archive->add(file, entry.name, [contents = entry.contents] { return contents; });
  }
  return folder;
}

std::string Folder::key_of(std::string_view name) const {
  return path_within(prefix_, name).generic_string();
}

bool Folder::has(std::string_view name) const {
  if (!is_on_disk()) return archive_ && archive_->entries.contains(key_of(name));
  std::error_code unreadable;
  const fs::file_status status = fs::status(path_within(path_, name), unreadable);
  return fs::exists(status) && !fs::is_directory(status);
}

bool Folder::is_within_bounds(const fs::path& real) const {
  return std::ranges::any_of(bounds_, [&](const fs::path& bound) {
    return !bound.empty() && std::ranges::mismatch(bound, real).in1 == bound.end();
  });
}

bool Folder::can_open(std::string_view name) const {
  if (leaves_folder(name) || !has(name)) return false;
  if (!is_on_disk()) return true;
  const fs::path real = real_path(path_ / name);
  std::error_code unreadable;
  return fs::is_regular_file(real, unreadable) && is_within_bounds(real);
}

Bytes Folder::open(std::string_view name) const {
  const std::string file = path_within(path_, name).string();
  if (!is_on_disk()) {
    if (!has(name)) fail_with_cause(file, Code::kBadFile, "{}: No such file", file);
    const Bytes contents = archive_->entries.at(key_of(name))();
    return {file, contents.view(), contents.owner()};
  }
  // Weights and vocabularies can be read out of a model, so a link could leak any of the user's
  // files.
  const fs::path real = real_path(file);
  if (!real.empty() && !is_within_bounds(real)) {
    throw Error({.message = fmt::format("{} is a link that leads out of the model's folder", file),
                 .cause = file,
                 .help = "if you trust it, copy the folder with `cp -RL`"});
  }
  return os::map_file(file);
}

Folder::Listing Folder::list() const {
  std::set<std::string> files;
  std::set<std::string> folders;
  if (is_on_disk()) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(or_here(path_), unreadable)) {
      const std::string name = entry.path().filename().string();
      if (entry.is_regular_file(unreadable)) files.insert(name);
      if (fs::is_directory(entry.symlink_status(unreadable))) folders.insert(name);
    }
  } else {
    for (const std::string& name : files_under("")) {
      const size_t slash = name.find('/');
      (slash == std::string::npos ? files : folders).insert(name.substr(0, slash));
    }
  }
  std::erase_if(files, is_litter);
  std::erase_if(folders, is_litter);
  return {{files.begin(), files.end()}, {folders.begin(), folders.end()}};
}

std::vector<std::string> Folder::files_under(std::string_view name) const {
  std::vector<std::string> names;
  if (is_on_disk()) {
    const fs::path top = or_here(path_);
    std::error_code error;
    for (fs::recursive_directory_iterator entry(top / name, error), end; !error && entry != end;
         entry.increment(error)) {
      if (std::error_code vanished; entry->is_regular_file(vanished))
        names.push_back(entry->path().lexically_relative(top).generic_string());
    }
    std::ranges::sort(names);
  } else if (archive_) {
    const std::string start = name.empty() ? prefix_ : key_of(name) + '/';
    for (const auto& [key, read] : archive_->entries) {
      if (key.starts_with(start)) names.push_back(key.substr(prefix_.size()));
    }
  }
  return names;
}

Folder Folder::inner(std::string_view name) const {
  Folder folder = *this;
  folder.path_ = path_within(path_, name);
  folder.prefix_ = key_of(name) + '/';
  return folder;
}

Folder Folder::home_of(std::string_view name) const {
  Folder folder = *this;
  if (is_on_disk()) folder.bounds_ = {real_path(path_), real_path(path_ / name).parent_path()};
  return folder;
}

Folder Folder::snapshot(const std::vector<std::string>& names) const {
  const auto kept = std::make_shared<Archive>();
  for (const std::string& name : names) {
    try {
      kept->entries[name] = [contents = open(name)] { return contents; };
    } catch (const Error& error) {
      kept->entries[name] = [findings = error.findings()]() -> Bytes { throw Error(findings); };
    }
  }
  Folder folder;
  folder.path_ = path_;
  folder.archive_ = kept;
  return folder;
}

}  // namespace trueshape
