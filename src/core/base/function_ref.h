#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace trueshape {

template <class Signature>
class FunctionRef;

// A callable parameter that neither copies nor allocates. It must not outlive the call.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
    requires(std::is_invocable_r_v<Result, const F&, Args...> && !std::same_as<F, FunctionRef>)
  FunctionRef(const F& function)
      : target_(static_cast<const void*>(std::addressof(function))),
        call_([](const void* target, Args... args) -> Result {
          return (*static_cast<const F*>(target))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(target_, std::forward<Args>(args)...); }

 private:
  const void* target_;
  Result (*call_)(const void*, Args...);
};

}  // namespace trueshape
