#include "cli/options.h"

#include <charconv>

#include "base/fail.h"

namespace trueshape::cli {
namespace {

namespace fs = std::filesystem;

bool is_identifier(std::string_view word) {
  const auto is_part = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !word.empty() && (word[0] < '0' || word[0] > '9') && std::ranges::all_of(word, is_part);
}

// "8,224,224,3" or "batch,h,w,3", with or without brackets. A free size may be left unnamed.
std::vector<ReportedDim> parse_dims(std::string_view text, std::string_view flag, int& unnamed) {
  if (text.size() >= 2 && (text.front() == '[' || text.front() == '(')) {
    text = text.substr(1, text.size() - 2);
  }
  if (text.ends_with(',')) text.remove_suffix(1);
  std::vector<ReportedDim> dims;
  for (const std::string& word : split_at_commas(text)) {
    int64_t size = -1;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data(), end, size).ptr == end && size >= 0) {
      dims.emplace_back(size);
    } else if (word == "-1" || word == "?" || word == "None" || word == "null") {
      dims.emplace_back(dims.empty() ? "batch" : fmt::format("size{}", ++unnamed));
    } else if (is_identifier(word)) {
      dims.emplace_back(word);
    } else {
      blame(flag, Code::kUsage, "{} takes sizes such as 8,224,224,3 or batch,h,w,3, not `{}`", flag,
            text);
    }
  }
  return dims;
}

// A model of several files has several names: its folder, its prefix, or the file that describes
// it.
std::vector<fs::path> aliases_of(const fs::path& path) {
  return {path,
          path / "model.json",
          path / "config.json",
          path / "saved_model.pb",
          path / "model.meta",
          path.string() + ".meta"};
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  std::error_code absent;
  return fs::equivalent(fs::absolute(file, absent).parent_path(), folder, absent);
}

bool name_the_same(const fs::path& first, const fs::path& second) {
  for (const fs::path& one : aliases_of(first)) {
    for (const fs::path& other : aliases_of(second)) {
      if (std::error_code absent; fs::equivalent(one, other, absent)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size() && !text.empty();) {
    const size_t end = std::min(text.find(',', start), text.size());
    std::string& part = parts.emplace_back(text.substr(start, end - start));
    std::erase(part, ' ');
    start = end + 1;
  }
  return parts;
}

std::vector<Option> with_model_options(std::vector<Option> own) {
  own.push_back(
      {"--shape", "[NAME=]DIMS", "replace an input's shape: 8,224,224,3 or batch,h,w,3", true});
  own.push_back(
      {"--output", "NAME", "a signature key, layer or tensor to take as an output", true});
  own.push_back({"--signature", "NAME", "which signature of a SavedModel"});
  own.push_back({"--tags", "A,B", "which graph of a SavedModel"});
  return own;
}

Options model_options(const Arguments& arguments) {
  Options options{.shapes = shapes_of(arguments, "--shape"),
                  .outputs = arguments.all("--output"),
                  .signature = arguments.text("--signature"),
                  .tags = split_at_commas(arguments.text("--tags"))};
  if (arguments.has(kScale.flag)) options.scale = PixelScale::parse(arguments.text(kScale.flag));
  return options;
}

Model load_model(const Arguments& arguments) {
  const std::string& path = arguments.operands.front();
  return arguments.has(kWeights.flag) ? Model::load(path, arguments.text(kWeights.flag))
                                      : Model::load(path);
}

std::vector<Data> data_of(const Arguments& arguments, std::string_view flag) {
  std::vector<Data> all;
  for (const std::string& word : arguments.all(flag)) {
    const size_t equals = word.find('=');
    std::error_code unreadable;
    // A path may have an equals sign of its own.
    if (equals == std::string::npos || fs::exists(word, unreadable)) {
      all.push_back({"", fs::path(word)});
    } else {
      all.push_back({word.substr(0, equals), fs::path(word.substr(equals + 1))});
    }
  }
  return all;
}

std::vector<NamedShape> shapes_of(const Arguments& arguments, std::string_view flag) {
  std::vector<NamedShape> all;
  int unnamed = 0;
  for (const std::string& word : arguments.all(flag)) {
    const size_t equals = word.rfind('=');
    const bool is_named = equals != std::string::npos;
    all.push_back({is_named ? word.substr(0, equals) : "",
                   parse_dims(is_named ? word.substr(equals + 1) : word, flag, unnamed)});
  }
  return all;
}

std::optional<Format> target_format(const Arguments& arguments) {
  const std::string name = arguments.text(kTo.flag);
  const std::optional<Format> format = parse_format(name);
  if (arguments.has(kTo.flag) && !format)
    blame(kTo.flag, Code::kUsage, "--to is {}, not `{}`", kTo.help, name);
  return format;
}

std::optional<Format> format_named_by(const fs::path& path) {
  for (const auto& [extension, format] : {std::pair(".h5", Format::kKerasH5),
                                          {".keras", Format::kKerasV3},
                                          {".pb", Format::kFrozenGraph},
                                          {".meta", Format::kMetaGraph}}) {
    if (path.extension() == extension) return format;
  }
  return std::nullopt;
}

std::string doubt_name(const fs::path& path, Format format) {
  const Format named = format_named_by(path).value_or(format);
  if (named == format) return {};
  return fmt::format("it is a {}, whatever its name says; --to {} writes that format\n",
                     name_of(format), name_of(named));
}

std::optional<int> threads_of(const Arguments& arguments) {
  const std::optional<int64_t> threads = arguments.integer(kThreads.flag);
  if (threads > kMostThreads)
    blame("--threads", Code::kUsage, "--threads is at most {}", kMostThreads);
  return threads;
}

fs::path output_path(const Arguments& arguments, std::string_view flag) {
  const fs::path path = arguments.text(flag);
  if (path.empty()) blame(flag, Code::kUsage, "{} must say where to write", flag);
  std::vector<fs::path> read(arguments.operands.begin(), arguments.operands.end());
  for (const std::string_view source :
       {"--weights", "--calibrate", "--input", "--label", "--sample-weight", "--validation-input",
        "--validation-label"}) {
    for (const Data& data : data_of(arguments, source))
      read.push_back(std::get<fs::path>(data.source));
  }
  for (const fs::path& input : read) {
    // A model's folder may hold its other files, whatever its main one is called.
    const bool is_its_folder = input == read.front() && lies_in(input, path);
    if (!is_its_folder && !name_the_same(input, path)) continue;
    blame(flag, Code::kUsage, "{} would overwrite {}, which this command reads", flag,
          input.string());
  }
  return path;
}

}  // namespace trueshape::cli
