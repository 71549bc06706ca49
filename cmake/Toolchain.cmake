# Language, warnings, and what keeps builds quick.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TRUESHAPE_WERROR})

# The engine is compiled once, for programs and for shared libraries alike.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})  # to share precompiled headers
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(NOT MSVC)
  # Sizes are signed and container indices are not; designated initialisers skip defaulted fields.
  add_compile_options(-Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers)
  # Kernels fuse a multiplication with an addition only where they say so.
  set(TRUESHAPE_KERNEL_OPTIONS -O2 -ffp-contract=off)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these falsely inside the standard library's strings and optionals.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds
                      -Wno-stringop-overflow -Wno-stringop-overread -Wno-psabi)
  # It takes a source file that is compiled with its folder for a header.
  add_compile_options($<$<BOOL:${TRUESHAPE_UNITY}>:-Wno-subobject-linkage>)
endif()

set(TRUESHAPE_COMMON_HEADERS
  <algorithm> <array> <cmath> <complex> <deque> <filesystem> <functional> <map> <memory> <mutex>
  <numeric> <optional> <ranges> <set> <span> <string> <unordered_map> <unordered_set> <variant>
  <vector> <fmt/format.h> <fmt/ranges.h>)

# Most of a file's time goes on templates that its neighbours instantiate too.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TRUESHAPE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src)
    # The families of core ops are too small to be worth a unit each.
    string(REGEX REPLACE "^core/ops/.*" "core/ops" folder ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

find_program(CCACHE ccache)
if(CCACHE)
  # Checkouts share the cache. It leaves precompiled headers alone unless told that they are safe.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-fpch-preprocess)
  endif()
endif()

find_program(MOLD mold)
if(MOLD AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_link_options(-fuse-ld=mold)
endif()
