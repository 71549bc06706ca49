// The process's cores, memory, forks and shared libraries, under Emscripten.
#ifdef __EMSCRIPTEN__

#include <emscripten/heap.h>
#include <malloc.h>

#include "core/base/os.h"

// js/wasm/imports.js defines it.
extern "C" int usable_threads();

namespace trueshape::os {

int fork_count() { return 0; }

int usable_cores() { return usable_threads(); }

size_t physical_memory() { return emscripten_get_heap_max(); }

// WebAssembly's memory never shrinks.
size_t peak_memory() { return emscripten_get_heap_size(); }

size_t memory_in_use() { return mallinfo().uordblks; }

void* load_library(const char* /*name*/) { return nullptr; }

void* find_symbol(void* /*library*/, const char* /*name*/) { return nullptr; }

}  // namespace trueshape::os

#endif
