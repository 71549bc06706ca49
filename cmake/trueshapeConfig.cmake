# Read by find_package(trueshape). It defines the target trueshape::trueshape.

include(CMakeFindDependencyMacro)
find_dependency(JPEG)
find_dependency(PNG)
find_dependency(ZLIB)
find_dependency(Threads)
find_library(trueshape_RE2_LIBRARY re2)
if(NOT trueshape_RE2_LIBRARY)
  set(trueshape_FOUND FALSE)
  set(trueshape_NOT_FOUND_MESSAGE "Trueshape needs RE2 (libre2-dev on Debian)")
  return()
endif()

if(NOT TARGET trueshape::trueshape)
  include(${CMAKE_CURRENT_LIST_DIR}/trueshapeTargets.cmake)
  target_link_libraries(trueshape::trueshape INTERFACE ${trueshape_RE2_LIBRARY})
endif()
