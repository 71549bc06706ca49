// The few calls of Open MPI that training needs. The library is loaded when an Mpi is constructed,
// so it is not needed to build Trueshape or to start it.
#pragma once

#include <string>

#include "trueshape/tensor.h"

namespace trueshape {

// Any thread may call the methods, but only one at a time. A call that fails ends all ranks.
class Mpi {
 public:
  // Joins the other ranks. Throws if the library is missing.
  Mpi();

  // Leaves every rank with the sum of all ranks' float32 or float64 numbers.
  void sum(Tensor& numbers) const;
  // Leaves every rank with the text of `root`.
  void broadcast(std::string& text, int root) const;
  // Returns once all ranks have called it.
  void finalize() const;

 private:
  // Open MPI's handles are the addresses of objects in the library.
  using Handle = void*;

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const;
  Handle symbol(const char* name) const;

  void* library_;
};

}  // namespace trueshape
