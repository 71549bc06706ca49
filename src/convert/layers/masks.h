// Gives each layer the mask that it had in the source, where the target would pass a different one.
#pragma once

#include <set>

#include "convert/layers/dialect.h"
#include "core/base/function_ref.h"
#include "core/ir/program.h"

namespace trueshape::converting {

// Layers by their names in the translation.
struct MaskEdits {
  // The layers that the target would mask, but the source does not.
  std::set<std::string> shielded;
  // The layers that the source masks, but Keras 3 would not. They get their masks by keyword.
  std::set<std::string> given;

  bool operator==(const MaskEdits&) const = default;
};

// Adds to `edits` the edits that `translation`, which was made with them, still needs.
// `source_names` maps the layers' new names to their names in the source.
void plan_mask_edits(const keras::Document& source, const LowerOptions& part,
                     keras::Document translation,
                     const std::map<std::string, std::string>& source_names, MaskEdits& edits);

// Makes a layer of the target. Unless its configuration has a name, it gets a new one from `stem`.
using LayerMaker = FunctionRef<const Layer*(const std::string& stem, LayerDescription)>;

// Applies the edits to `wiring`, which must already be translated for the target.
keras::Wiring edit_masks(const keras::Wiring& wiring, const MaskEdits& edits, LayerMaker make);

// Whether any output has a mask, so that its loss ignores padded steps.
bool masks_its_outputs(const keras::Document& document, const LowerOptions& part = {});

}  // namespace trueshape::converting
