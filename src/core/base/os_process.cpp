// The process's cores, memory, forks and shared libraries, on POSIX systems.
#ifndef __EMSCRIPTEN__

#include <fstream>
#include <thread>

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/cpu_quota.h"
#include "core/base/os.h"

namespace trueshape::os {
namespace {

int forks = 0;
[[maybe_unused]] const int kForksAreCounted = pthread_atfork(nullptr, nullptr, [] { ++forks; });

}  // namespace

int fork_count() { return forks; }

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    return std::min(CPU_COUNT(&allowed), cpu_quota("/").value_or(CPU_SETSIZE));
  }
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

size_t physical_memory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

size_t peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#ifdef __APPLE__
  return usage.ru_maxrss;
#else
  return usage.ru_maxrss * 1024;
#endif
}

size_t memory_in_use() {
  size_t kib = 0;
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (word == "RssAnon:" && status >> kib) return kib << 10;
  }
  return peak_memory();
}

void* load_library(const char* name) { return dlopen(name, RTLD_NOW | RTLD_GLOBAL); }

void* find_symbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace trueshape::os

#endif
