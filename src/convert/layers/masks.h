// Giving each layer the mask that it had in the source, where the target would hand it another.
#pragma once

#include <set>

#include "convert/layers/dialect.h"
#include "core/base/function_ref.h"
#include "core/ir/program.h"

namespace trueshape::converting {

// Layers by their names in the translation.
struct MaskEdits {
  // Those that the target would mask, and the source does not.
  std::set<std::string> shielded;
  // Those that the source masks, and Keras 3 would not. They are given their masks by keyword.
  std::set<std::string> given;

  bool operator==(const MaskEdits&) const = default;
};

// Adds to `edits` what `translation`, which was made with them, still needs. `source_names` has
// the layers whose names have changed.
void plan_mask_edits(const keras::Document& source, const LowerOptions& part,
                     keras::Document translation,
                     const std::map<std::string, std::string>& source_names, MaskEdits& edits);

// Makes a layer of the target. Unless its configuration has a name, it gets a new one from `stem`.
using LayerMaker = FunctionRef<const Layer*(const std::string& stem, LayerDescription)>;

// `wiring` is already in the target's terms.
keras::Wiring edit_masks(const keras::Wiring& wiring, const MaskEdits& edits, LayerMaker make);

// Whether the loss of some output leaves padded steps out.
bool masks_its_outputs(const keras::Document& document, const LowerOptions& part = {});

}  // namespace trueshape::converting
