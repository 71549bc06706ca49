#include "core/base/subnormals.h"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace trueshape {
namespace {

#if defined(__x86_64__) || defined(_M_X64)
constexpr uint64_t kFlush = 0x8040;  // MXCSR's bits for results and for operands
uint64_t mode() { return _mm_getcsr(); }
void set_mode(uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlush = 1 << 24;
uint64_t mode() {
  uint64_t bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void set_mode(uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
constexpr uint64_t kFlush = 0;
uint64_t mode() { return 0; }
void set_mode(uint64_t /*bits*/) {}
#endif

}  // namespace

FlushSubnormals::FlushSubnormals() : previous_mode_(mode()) { set_mode(previous_mode_ | kFlush); }

FlushSubnormals::~FlushSubnormals() { set_mode(previous_mode_); }

}  // namespace trueshape
