// A script may exit while another of its threads is still in the engine, reading the tables in
// static variables. Their destructors only free memory, so cmake/Packages.cmake links the packages
// to register them with this function, which ignores them.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's choice
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
