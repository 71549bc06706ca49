#pragma once

namespace trueshape::cpu {

// Hides where a value came from. That keeps the compiler from hoisting dozens of addresses or tests
// out of an unrolled loop and onto the stack.
template <class T>
[[gnu::always_inline]] inline T opaque(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

}  // namespace trueshape::cpu
