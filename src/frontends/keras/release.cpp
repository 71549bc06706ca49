#include "frontends/keras/release.h"

#include <algorithm>
#include <charconv>

#include "core/base/fail.h"
#include "frontends/keras/layer_definition.h"

namespace trueshape::keras {
namespace {

Version newest_of(Generation generation) {
  return generation == Generation::kKeras3 ? kNewestKeras3 : kNewestKeras2;
}

std::string name_of(Version version) {
  return fmt::format("Keras {}.{}", version.major_number, version.minor_number);
}

// Whether the configuration holds defaults that Keras 3 saved only up to 3.15: the shape that a
// Sequential was built for, a call's null mask, or a layer's default training mode.
bool records_defaults(const Json& description) {
  const Json& config = description["config"];
  if (config.contains("build_input_shape")) return true;
  if (config["layers"].is_array()) {
    return std::ranges::any_of(config["layers"].as_array(), records_defaults);
  }
  const Json& calls = description["inbound_nodes"];
  const Json& name = description["class_name"];
  const bool has_default_mode =
      !name.is_string() || definition_of(name.as_string()).call.has_default_mode;
  return calls.is_array() && std::ranges::any_of(calls.as_array(), [&](const Json& call) {
           const Json& keywords = call["kwargs"];
           return (keywords.contains("mask") && keywords["mask"].is_null()) ||
                  (has_default_mode && keywords["training"] == Json(false));
         });
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  const char* end = text.data() + text.size();
  const auto [dot, error] =
      std::from_chars(text.data(), text.data() + text.size(), version.major_number);
  if (error != std::errc() || dot == end || *dot != '.' ||
      std::from_chars(dot + 1, end, version.minor_number).ec != std::errc()) {
    return std::nullopt;
  }
  return version;
}

Release::Release(Generation generation)
    : generation_(generation), version_(newest_of(generation)) {}

Release::Release(const Document& document) : Release(document.generation) {
  if (const std::optional<Version> stated = Version::parse(document.keras_version)) {
    // Trueshape 0.1 wrote "3.0.0" in the models that it converted, but they follow Keras 3.15.
    version_ = document.keras_version == "3.0.0" ? Version{3, 15} : *stated;
  } else if (generation_ == Generation::kKeras3 && records_defaults(document.model)) {
    version_ = {3, 15};
  }
}

bool Release::has(const Trait& trait) const {
  if (generation_ == Generation::kTfjs) return trait.is_in_tfjs;
  return trait.since <= version_ && version_ < trait.until;
}

std::string Release::version() const {
  return fmt::format("{}.{}.0", version_.major_number, version_.minor_number);
}

Finding Release::warning(std::string_view quirk, std::string help) const {
  return {.code = Code::kKerasVersion,
          .severity = Severity::kWarning,
          .message = fmt::format("{} {}, and Trueshape does the same", name_of(version_), quirk),
          .help = std::move(help)};
}

std::optional<Finding> Release::note_if_newer(const std::string& file_name) const {
  const Version known = newest_of(generation_);
  if (version_ <= known) return std::nullopt;
  return Finding{.code = Code::kKerasVersion,
                 .severity = Severity::kNote,
                 .message = fmt::format("{} is from {}, which Trueshape does not know yet, so it "
                                        "computes what {} would",
                                        file_name, name_of(version_), name_of(known)),
                 .cause = file_name,
                 .help = "compare a prediction with that of Keras"};
}

}  // namespace trueshape::keras
