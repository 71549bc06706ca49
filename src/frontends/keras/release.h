// The framework and version that wrote a document, which decide what the document means.

#pragma once

#include <optional>
#include <string>

#include "frontends/keras/document.h"
#include "frontends/keras/traits.h"
#include "trueshape/finding.h"

namespace trueshape::keras {

class Release {
 public:
  // The newest known release of this generation.
  explicit Release(Generation generation = Generation::kKeras3);
  // Uses the document's version, or else infers the release from the style of its configuration.
  explicit Release(const Document& document);

  Generation generation() const { return generation_; }
  bool has(const Trait& trait) const;
  // The version as a Keras file states it, such as "3.16.0".
  std::string version() const;

  // A warning that this release does something that its users are unlikely to want. `quirk` follows
  // the release's name: "ignores the mask".
  Finding warning(std::string_view quirk, std::string help) const;
  // Returns a note if this release is newer than any that the table of traits covers.
  std::optional<Finding> note_if_newer(const std::string& file_name) const;

 private:
  Generation generation_;
  Version version_;
};

}  // namespace trueshape::keras
