// A script may exit while another of its threads is still in the engine, reading the tables in
// static variables. Their destructors free only memory, so the packages are linked to register them
// here, where they are forgotten. cmake/Packages.cmake asks for that.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's choice
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
