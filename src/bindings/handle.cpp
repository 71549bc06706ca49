#include "bindings/handle.h"

#include "bindings/live_model.h"

namespace trueshape::bindings {

Handle::Handle(const Handle& original) {
  if (const std::shared_ptr<LiveModel> model = original.model())
    model_ = std::make_shared<LiveModel>(model->snapshot());
}

std::shared_ptr<LiveModel> Handle::model() const {
  const std::scoped_lock lock(mutex_);
  return model_;
}

void Handle::replace(std::shared_ptr<LiveModel> model) {
  const std::scoped_lock lock(mutex_);
  model_.swap(model);
}

}  // namespace trueshape::bindings
