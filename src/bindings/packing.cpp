#include "bindings/packing.h"

#include <cmath>

#include "core/base/fail.h"
#include "report/finding_text.h"
#include "report/report_json.h"
#include "report/summary_text.h"

namespace trueshape::bindings {
namespace {

// JavaScript has only doubles, so a double without a fraction counts.
std::optional<int64_t> integer_in(const Host::Content& content) {
  if (const auto* integer = std::get_if<int64_t>(&content)) return *integer;
  const auto* number = std::get_if<double>(&content);
  if (!number || std::trunc(*number) != *number || std::abs(*number) >= 0x1p63) return std::nullopt;
  return static_cast<int64_t>(*number);
}

std::string describe(const Host::Content& content) {
  if (const auto* flag = std::get_if<bool>(&content)) return *flag ? "true" : "false";
  if (const std::optional<int64_t> integer = integer_in(content)) return std::to_string(*integer);
  if (const auto* number = std::get_if<double>(&content)) return fmt::format("{}", *number);
  if (const auto* text = std::get_if<std::string>(&content)) return fmt::format("`{}`", *text);
  return std::holds_alternative<Host::List>(content) ? "a list" : "an object";
}

}  // namespace

void Argument::refuse(std::string_view wanted) const {
  const std::string given = is_absent() ? "nothing" : describe(host_.open(value_));
  fail_with_cause(name_, Code::kUsage, "`{}` is {}, not {}", name_, wanted, given);
}

template <class T>
T Argument::as(std::string_view wanted) const {
  Host::Content content = host_.open(value_);
  T* held = std::get_if<T>(&content);
  if (!held) refuse(wanted);
  return std::move(*held);
}

bool Argument::is_text() const { return std::holds_alternative<std::string>(host_.open(value_)); }
bool Argument::flag() const { return as<bool>("true or false"); }
std::string Argument::text() const { return as<std::string>("a string"); }
size_t Argument::length() const { return as<Host::List>("a list").length; }

int64_t Argument::integer(int64_t lowest, int64_t highest) const {
  using Limits = std::numeric_limits<int64_t>;
  const std::optional<int64_t> integer = integer_in(host_.open(value_));
  if (integer && *integer >= lowest && *integer <= highest) return *integer;
  if (lowest == Limits::min()) refuse("a whole number");
  if (highest == Limits::max()) refuse(fmt::format("a whole number from {} up", lowest));
  refuse(fmt::format("a whole number from {} to {}", lowest, highest));
}

double Argument::number() const {
  const std::optional<int64_t> integer = integer_in(host_.open(value_));
  return integer ? static_cast<double>(*integer) : as<double>("a number");
}

void unpack(const Argument& from, bool& flag) { flag = !from.is_absent() && from.flag(); }
void unpack(const Argument& from, int64_t& integer) { integer = from.integer(); }
void unpack(const Argument& from, double& number) { number = from.number(); }
void unpack(const Argument& from, std::string& text) { text = from.text(); }
void unpack(const Argument& from, std::filesystem::path& path) { path = from.text(); }

void unpack(const Argument& from, Tensor& tensor) {
  std::optional<Tensor> given = from.tensor();
  if (!given) from.refuse("a tensor");
  tensor = std::move(*given);
}

void unpack(const Argument& from, Format& format) {
  const std::optional<Format> named = parse_format(from.text());
  if (!named) {
    from.refuse(
        "keras_h5, keras_v3, tfjs_layers_model, saved_model, frozen_graph, meta_graph or "
        "tfjs_graph_model");
  }
  format = *named;
}

void unpack(const Argument& from, Target& target) {
  const std::optional<Target> named = parse_target(from.text());
  if (!named) fail_with_cause("target", Code::kUsage, "there is no target `{}`", from.text());
  target = *named;
}

void unpack(const Argument& from, Data& data) {
  if (from.length() != 2) from.refuse("a list of pairs");
  data.name = from.item(0).text();
  const Argument source = from.item(1);
  if (std::optional<Tensor> tensor = source.tensor()) {
    data.source = std::move(*tensor);
  } else {
    data.source = std::filesystem::path(source.text());
  }
}

void unpack(const Argument& from, ReportedDim& size) {
  size = from.is_text() ? ReportedDim(from.text()) : ReportedDim(from.integer(-1));
}

Host::Value pack(Host& host, bool flag) { return host.make_scalar(flag); }
Host::Value pack(Host& host, int64_t integer) { return host.make_scalar(integer); }
Host::Value pack(Host& host, double number) { return host.make_scalar(number); }
Host::Value pack(Host& host, const Tensor& tensor) { return host.make_tensor(tensor); }

Host::Value pack(Host& host, const std::string& text) {
  return host.make_scalar(std::string_view(text));
}

Host::Value pack(Host& host, const Json& json) {
  if (json.is_null()) return host.make_scalar(nullptr);
  if (json.is_bool()) return pack(host, json.as_bool());
  if (json.is_integer()) return pack(host, json.as_integer());
  if (json.is_number()) return pack(host, json.as_number());
  if (json.is_string()) return pack(host, json.as_string());
  if (json.is_array()) return pack(host, json.as_array());
  std::vector<Host::Member> members;
  for (const auto& [name, value] : json.as_object())
    members.push_back({name.c_str(), pack(host, value)});
  return host.make_object(members);
}

Host::Value pack(Host& host, const Report& report) {
  return pack(host, to_json_with_text(report, host.interface()));
}

Json to_json_with_text(const Report& report, report::Interface interface) {
  Json json = report::to_json(report, interface);
  std::string text;
  for (size_t i = 0; i < report.findings.size(); ++i) {
    const std::string lines = report::render(report.findings[i], interface);
    json.member("findings").as_array()[i].member("text") = lines.substr(0, lines.size() - 1);
    text += lines;
  }
  if (!text.empty()) text += '\n';
  if (!report.outputs.empty()) text += report::describe_interface(report);
  json.member("text") = fmt::format("{}verdict {}", text, name_of(report.verdict()));
  return json;
}

}  // namespace trueshape::bindings
