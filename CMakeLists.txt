cmake_minimum_required(VERSION 3.25)
project(trueshape VERSION 0.1.0 LANGUAGES CXX)

option(TRUESHAPE_TESTS "Build the unit tests" OFF)
option(TRUESHAPE_KERNEL_TESTS "Build only the kernels' tests" OFF)
option(TRUESHAPE_SANITIZE "Instrument for the sanitizers and libFuzzer; it needs Clang" OFF)
option(TRUESHAPE_WERROR "Treat compiler warnings as errors" OFF)
option(TRUESHAPE_PYTHON "Build the Python package's module; pyproject.toml sets it" OFF)
option(TRUESHAPE_NODE "Build the Node package's addon; js/build.mjs sets it" OFF)
option(TRUESHAPE_UNITY "Compile each folder as one unit, which is quickest from clean" ON)

include(cmake/Toolchain.cmake)
if(TRUESHAPE_KERNEL_TESTS)
  include(cmake/KernelTests.cmake)
  return()
endif()
include(cmake/Embed.cmake)
if(EMSCRIPTEN)
  include(cmake/WebAssembly.cmake)
  return()
endif()
include(cmake/Dependencies.cmake)
if(TRUESHAPE_SANITIZE)
  include(cmake/Sanitizers.cmake)
endif()

# SIMD kernels are optimised in every build type: unoptimised Highway is too slow even for tests.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/engine/cpu/*.cpp src/core/base/thread_pool.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES
  COMPILE_OPTIONS "${TRUESHAPE_KERNEL_OPTIONS}" SKIP_PRECOMPILE_HEADERS ON
  SKIP_UNITY_BUILD_INCLUSION ON)

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/src/(cli|bindings)/")
add_library(trueshape_engine OBJECT ${engine_sources})
compile_by_folder(trueshape_engine)
target_include_directories(trueshape_engine PUBLIC include src)
target_compile_definitions(trueshape_engine PUBLIC TRUESHAPE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(trueshape_engine PRIVATE ${TRUESHAPE_COMMON_HEADERS})
target_link_libraries(trueshape_engine PUBLIC
  nlohmann_json::nlohmann_json ${plain_libraries} JPEG::JPEG PNG::PNG ZLIB::ZLIB Threads::Threads
  ${CMAKE_DL_LIBS})
link_fmt(trueshape_engine)
embed_texts(trueshape_engine)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/main.cpp$")
add_library(trueshape_cli OBJECT ${cli_sources})
compile_by_folder(trueshape_cli)
target_precompile_headers(trueshape_cli REUSE_FROM trueshape_engine)
target_link_libraries(trueshape_cli PRIVATE trueshape_engine CLI11::CLI11)

add_executable(trueshape src/cli/main.cpp)
# Each shared library adds to every start, and the C++ runtime adds the most.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_BUILD_TYPE STREQUAL "Release")
  foreach(binary IN LISTS plain_binaries)
    find_library(static_${binary} lib${binary}.a)
    if(static_${binary})
      target_link_libraries(trueshape PRIVATE ${static_${binary}})
    endif()
  endforeach()
  target_link_options(trueshape PRIVATE LINKER:--as-needed)
  # A shared RE2 would load the shared C++ runtime anyway.
  if(static_re2)
    target_link_options(trueshape PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endif()
target_link_libraries(trueshape PRIVATE trueshape_cli trueshape_engine)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(TRUESHAPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
