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
  // The newest that is known of this generation.
  explicit Release(Generation generation = Generation::kKeras3);
  // Goes by the document's version, or else by how its configuration is spelt.
  explicit Release(const Document& document);

  Generation generation() const { return generation_; }
  bool has(const Trait& trait) const;
  // As a file of Keras states it: "3.16.0".
  std::string version() const;

  // A warning that this release does something that its users are unlikely to want. `quirk` follows
  // the release's name: "ignores the mask".
  Finding warning(std::string_view quirk, std::string help) const;
  // A note, if it is newer than any in the table of traits.
  std::optional<Finding> note_if_newer(const std::string& file_name) const;

 private:
  Generation generation_;
  Version version_;
};

}  // namespace trueshape::keras
