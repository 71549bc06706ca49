#include "train/labelled.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "core/base/elements.h"
#include "core/base/fail.h"
#include "core/base/file_extensions.h"
#include "core/base/os.h"
#include "core/base/thread_pool.h"
#include "io/containers/csv/cell.h"
#include "io/containers/csv/table.h"
#include "io/containers/image/image.h"
#include "io/data/class_names.h"
#include "train/batches.h"

namespace trueshape::train {
namespace {

namespace fs = std::filesystem;

void number_classes(Labelled& labelled, const std::vector<std::string>& names,
                    std::span<const std::string> known) {
  const std::set<std::string> distinct(names.begin(), names.end());
  std::vector<std::string>& classes = labelled.classes;
  classes.assign(known.begin(), known.end());
  if (known.empty()) classes.assign(distinct.begin(), distinct.end());
  std::vector<int64_t> numbers;
  for (const std::string& name : names) {
    const auto found = std::ranges::lower_bound(classes, name);
    if (found == classes.end() || *found != name) {
      fail_with_cause(labelled.label_source, Code::kLabelRange,
                      "{} has the class `{}`, which the training data lacks", labelled.label_source,
                      name);
    }
    numbers.push_back(found - classes.begin());
  }
  labelled.labels = make_integers(DType::kInt64, {std::ssize(numbers)}, numbers);
}

std::string describe_classes(std::span<const std::string> classes) {
  constexpr size_t kMostShown = 10;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(classes.size(), kMostShown); ++i) {
    shown.push_back(fmt::format("{} = {}", i, classes[i]));
  }
  return fmt::format("{} {} ({}{})", classes.size(), classes.size() == 1 ? "class" : "classes",
                     fmt::join(shown, ", "), classes.size() > kMostShown ? ", ..." : "");
}

bool is_hidden(const fs::path& relative) {
  return std::ranges::any_of(relative,
                             [](const fs::path& part) { return part.string().starts_with('.'); });
}

// The files in the subfolders, relative to `folder` and sorted.
std::vector<fs::path> list_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && entry != end; entry.increment(error)) {
    std::error_code vanished;
    const fs::path relative = entry->path().lexically_relative(folder);
    if (entry.depth() > 0 && entry->is_regular_file(vanished) && !is_hidden(relative))
      files.push_back(relative);
  }
  if (error)
    fail_with_cause(folder.string(), Code::kBadFile, "{}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

// Whether the file is an image. One that is, or is named as one, but cannot be decoded throws.
bool is_decodable_image(const fs::path& path) {
  const Bytes file = os::map_file(path);
  if (image_format_of(file.view())) {
    decode_image(file);
    return true;
  }
  constexpr std::array<std::string_view, 6> kExtensions = {".jpg", ".jpeg", ".png",
                                                           ".gif", ".bmp",  ".webp"};
  if (std::ranges::count(kExtensions, known_extension(path)) == 0) return false;
  if (file.size() == 0) file.fail("the file is empty");
  file.fail("its name is an image's, but it is no PNG, JPEG, GIF, BMP or WebP");
}

// Decodes them all, so that none can end a training hours later, and names each that is damaged.
std::vector<uint8_t> find_images(const fs::path& folder, std::span<const fs::path> files,
                                 int threads) {
  std::vector<uint8_t> are_images(files.size());
  std::map<int64_t, Finding> faults;
  std::mutex mutex;
  ThreadPool(threads).parallel_for(std::ssize(files), [&](int64_t i, int) {
    try {
      are_images[i] = is_decodable_image(folder / files[i]) ? 1 : 0;
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      faults.emplace(i, error.finding());
    }
  });
  if (faults.empty()) return are_images;
  std::vector<Finding> findings;
  findings.reserve(faults.size());
  for (auto& [position, fault] : faults) findings.push_back(std::move(fault));
  findings.back().help = "fetch each damaged image again, or move it out of the folder";
  throw Error(std::move(findings));
}

// Empty unless all are numbers.
Tensor as_numbers(const std::vector<std::string>& cells) {
  std::vector<double> values;
  bool are_whole = true;
  for (const std::string& cell : cells) {
    const std::optional<csv::Number> number = csv::parse_number(cell);
    if (!number) return {};
    values.push_back(number->value);
    are_whole &= number->integer.has_value();
  }
  return make_floats(are_whole ? DType::kInt64 : DType::kFloat64, {std::ssize(values)}, values);
}

}  // namespace

Labelled read_image_folder(const fs::path& folder, std::span<const std::string> known,
                           int threads) {
  Labelled labelled{.label_source = folder.string()};
  const std::vector<fs::path> files = list_files(folder);
  const std::vector<uint8_t> are_images = find_images(folder, files, threads);
  std::vector<int64_t> order(files.size());
  shuffle_order(order, 0);
  std::vector<std::string> names;
  for (const int64_t i : order) {
    if (are_images[i] == 0) continue;
    labelled.images.push_back(folder / files[i]);
    names.push_back(files[i].begin()->string());
  }
  if (names.empty()) {
    throw Error(
        {.message = fmt::format("{}: there are no images in its subfolders", folder.string()),
         .cause = folder.string(),
         .help = "put the images of each class in a subfolder that is named after it"});
  }
  labelled.input = data::read_file(labelled.images.front()).front();
  number_classes(labelled, names, known);
  const auto others = std::ssize(files) - std::ssize(names);
  labelled.description =
      fmt::format("{}: {} in {}{}", folder.string(), count_of(std::ssize(names), "image"),
                  describe_classes(labelled.classes),
                  others > 0 ? fmt::format(", without {}", count_of(others, "other file")) : "");
  return labelled;
}

Labelled read_labelled_table(const fs::path& path, const std::string& column,
                             std::span<const std::string> known) {
  const data::Item item = data::read_file(path).front();
  if (item.kind == data::Item::Kind::kOther) data::refuse_other(item);
  if (item.kind != data::Item::Kind::kTable) {
    fail_with_cause(OptionId::kLabelColumn, Code::kUsage,
                    "a column of labels is for a CSV table, which {} is not", item.source);
  }
  const csv::Table table = csv::read_numbers(item.file, column);
  Labelled labelled{.input = {.source = item.source, .tensor = table.cells},
                    .labels = as_numbers(table.set_aside),
                    .label_source = fmt::format("{}[{}]", item.source, column)};
  labelled.header = table.header;
  if (!labelled.labels) number_classes(labelled, table.set_aside, known);
  labelled.description = fmt::format(
      "{}: {} of {}, labelled by column {}{}", item.source, count_of(table.cells.extent(0), "row"),
      count_of(table.cells.extent(1), "number"), column,
      labelled.classes.empty() ? "" : " with " + describe_classes(labelled.classes));
  return labelled;
}

std::optional<Labelled> read_named_labels(const data::Item& labels, std::optional<int64_t> samples,
                                          std::span<const std::string> known) {
  const auto names = data::read_class_names(labels, samples);
  if (!names) return std::nullopt;
  Labelled labelled{.label_source = labels.source};
  number_classes(labelled, *names, known);
  labelled.description =
      fmt::format("{}: {} in {}", labels.source, count_of(std::ssize(*names), "label"),
                  describe_classes(labelled.classes));
  return labelled;
}

}  // namespace trueshape::train
