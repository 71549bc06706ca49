#include "check/labels/repair.h"

#include "frontends/keras/edits.h"

namespace trueshape::train {

void apply_repair(const Repair& repair, ModelFile& model) {
  auto* document = model.as<keras::Document>();
  if (!document) return;
  switch (repair.kind) {
    case Repair::Kind::kLoss: {
      keras::Compilation compilation = read_compilation(*document);
      compilation.loss = keras::spell_loss(repair.value, document->keys);
      // Keras cannot load a loss without an optimizer.
      if (compilation.optimizer.is_null()) compilation.optimizer = default_optimizer(document);
      store_compilation(*document, compilation);
      break;
    }
    case Repair::Kind::kSetting:
      change_setting(*document, repair.layer, repair.key, repair.value);
      break;
    case Repair::Kind::kInsert:
      insert_before_dense(*document, repair.layer, repair.key, repair.value.as_integer());
      break;
    case Repair::Kind::kResize:
      resize_head(*document, repair.output, repair.value.as_integer());
      break;
  }
}

Task with_repairs(Task task, const Repairs& repairs) {
  for (const Repair& repair : repairs) {
    if (repair.changes_model()) {
      apply_repair(repair, task.model);
    } else {
      choose_loss(task, repair.value);
    }
  }
  return task;
}

}  // namespace trueshape::train
