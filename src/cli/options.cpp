#include "cli/options.h"

#include <charconv>
#include <fstream>

#include "core/base/fail.h"
#include "io/containers/image/image.h"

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
      fail_with_cause(flag, Code::kUsage,
                      "{} takes sizes such as 8,224,224,3 or batch,h,w,3, not `{}`", flag, text);
    }
  }
  return dims;
}

// A folder holds images, and a pipe cannot be looked into without losing its start.
bool may_hold_images(const Data& input) {
  const auto& path = std::get<fs::path>(input.source);
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return true;
  std::string start(64, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return image_format_of(start).has_value();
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
  if (!arguments.has(kScale.flag)) return options;
  options.scale = PixelScale::parse(arguments.text(kScale.flag));
  if (std::ranges::none_of(data_of(arguments), may_hold_images) &&
      std::ranges::none_of(data_of(arguments, "--validation-input"), may_hold_images)) {
    fail_with_cause(kScale.flag, Code::kUsage,
                    "--scale applies only to image files, and no --input is one");
  }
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
    // The word is not split if it names an existing file, since a path may contain an equals sign.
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
    fail_with_cause(kTo.flag, Code::kUsage, "--to is {}, not `{}`", kTo.help, name);
  return format;
}

std::optional<int> threads_of(const Arguments& arguments) {
  const std::optional<int64_t> threads = arguments.integer(kThreads.flag);
  if (threads > kMostThreads)
    fail_with_cause("--threads", Code::kUsage, "--threads is at most {}", kMostThreads);
  return threads;
}

}  // namespace trueshape::cli
