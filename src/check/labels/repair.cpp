#include "check/labels/repair.h"

#include "core/base/suggest.h"
#include "frontends/keras/edits.h"

namespace trueshape::train {

namespace {

Json json_in(const std::string& text) { return Json::parse(Bytes("a suggestion", text)); }

}  // namespace

const std::string* layer_changed_by(const Action& repair) {
  if (const auto* change = std::get_if<action::ChangeSetting>(&repair)) return &change->layer;
  if (const auto* insert = std::get_if<action::InsertLayer>(&repair)) return &insert->before;
  if (const auto* resize = std::get_if<action::ResizeOutput>(&repair)) return &resize->layer;
  return nullptr;
}

void apply_repair(const Action& repair, ModelFile& model) {
  auto* document = model.as<keras::Document>();
  if (!document) return;
  if (const auto* use = std::get_if<action::UseLoss>(&repair)) {
    keras::Compilation compilation = read_compilation(*document);
    compilation.loss = keras::spell_loss(json_in(use->loss), document->keys);
    // Keras cannot load a loss without an optimizer.
    if (compilation.optimizer.is_null()) compilation.optimizer = default_optimizer(document);
    store_compilation(*document, compilation);
  } else if (const auto* change = std::get_if<action::ChangeSetting>(&repair)) {
    change_setting(*document, change->layer, change->setting, json_in(change->value));
  } else if (const auto* insert = std::get_if<action::InsertLayer>(&repair)) {
    insert_before_dense(*document, insert->before, insert->class_name, insert->features);
  } else if (const auto* resize = std::get_if<action::ResizeOutput>(&repair)) {
    resize_head(*document, resize->output, resize->size);
  }
}

Suggestion suggest_repairs(const Repairs& repairs) {
  Suggestion suggestion;
  for (const Action& repair : repairs)
    add_to(suggestion, suggestion.actions.empty() ? "{}" : ", and {}", repair);
  return std::ranges::any_of(repairs, layer_changed_by) ? suggestion : certain(suggestion);
}

Task with_repairs(Task task, const Repairs& repairs) {
  for (const Action& repair : repairs) {
    if (const auto* use = std::get_if<action::UseLoss>(&repair)) {
      choose_loss(task, json_in(use->loss));
    } else {
      apply_repair(repair, task.model);
    }
  }
  return task;
}

}  // namespace trueshape::train
