#pragma once

#include <memory>
#include <mutex>

namespace trueshape {
class BorrowedFiles;
}

namespace trueshape::bindings {

class LiveModel;

// What a Python or JavaScript object holds of the engine: one model, from the call `load` until
// `dispose`. Any thread may use it.
class Handle {
 public:
  Handle() = default;
  // Makes a separate handle with the model and the objective that `original` has now.
  Handle(const Handle& original);
  Handle& operator=(const Handle&) = delete;

  // Null if the handle has no model.
  std::shared_ptr<LiveModel> model() const;
  // Calls that are under way keep the old model.
  void replace(std::shared_ptr<LiveModel> model);

  // Null unless the model was loaded only to be checked, which leaves its weights in their files.
  std::shared_ptr<BorrowedFiles> borrowed;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<LiveModel> model_;
};

}  // namespace trueshape::bindings
