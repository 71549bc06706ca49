// All that a scripting language needs of the engine, behind one function, so that a binding only
// moves strings and arrays. It is private to the packages, which ship with their own engine.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "trueshape/tensor.h"

namespace trueshape::bindings {

struct Answer {
  std::string json;  // empty if there is nothing to say
  std::vector<Tensor> tensors;
};

// A model as Keras and TensorFlow.js have one: training changes it in place. It is empty until it
// has been told to `load`. Any thread may call it.
class Handle {
 public:
  Handle();
  // Another with the model and the objective that `original` has now.
  Handle(const Handle& original);
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  // handle.cpp lists the verbs. `arguments` is a JSON object, which refers to `tensors` by their
  // positions; they are not kept. Failure is an answer with "refused" and a "report", and is never
  // thrown. A long call runs `pause` now and then, which may throw an Error to end it.
  Answer call(std::string_view verb, std::string_view arguments, std::span<const Tensor> tensors,
              const std::function<void()>& pause = {});

 private:
  class Verbs;

  std::unique_ptr<Verbs> verbs_;
};

}  // namespace trueshape::bindings
