# Finds every library, and names all that are missing in one message.

set(missing "")
# The targets that require_files makes, and the names of their binaries.
set(plain_libraries "")
set(plain_binaries "")

macro(require_package package description)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    list(APPEND missing "${description}")
  endif()
endmacro()

# For libraries that ship no CMake package.
# Those that have binaries name them after the description.
macro(require_files target header description)
  add_library(${target} INTERFACE IMPORTED)
  find_path(${target}_INCLUDE_DIR ${header})
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
  foreach(binary ${ARGN})
    find_library(${binary}_LIBRARY ${binary})
    target_link_libraries(${target} INTERFACE ${${binary}_LIBRARY})
    list(APPEND plain_binaries ${binary})
  endforeach()
  if(NOT ${target}_INCLUDE_DIR)
    list(APPEND missing "${description}")
  endif()
  list(APPEND plain_libraries ${target})
endmacro()

find_package(Threads REQUIRED)
require_package(fmt "fmt (libfmt-dev)")
require_package(nlohmann_json "nlohmann/json (nlohmann-json3-dev)")
require_package(CLI11 "CLI11 (libcli11-dev)")
require_package(JPEG "libjpeg-turbo (libjpeg-dev)")
require_package(PNG "libpng (libpng-dev)")
require_package(ZLIB "zlib (zlib1g-dev)")
require_files(highway hwy/highway.h "Highway (libhwy-dev)")
require_files(protozero protozero/pbf_reader.hpp "protozero (libprotozero-dev)")
require_files(re2 re2/re2.h "RE2 (libre2-dev)" re2)
require_files(giflib gif_lib.h "giflib (libgif-dev)" gif)
require_files(libwebp webp/demux.h "libwebp (libwebp-dev)" webpdemux webp)
require_files(stb stb/stb_image.h "stb (libstb-dev)")
require_files(libunistring unicase.h "libunistring (libunistring-dev)" unistring)
require_files(farmhash farmhash.h "FarmHash (libfarmhash-dev)" farmhash)
require_files(highwayhash highwayhash/sip_hash.h "HighwayHash (libhighwayhash-dev)")
if(TRUESHAPE_TESTS)
  require_package(GTest "GoogleTest (libgtest-dev, libgmock-dev)")
endif()

if(missing)
  list(JOIN missing "\n  " missing)
  message(FATAL_ERROR "Install these libraries (Debian's package in brackets):\n  ${missing}")
endif()

# Compiling fmt once, and not in every unit, saves seconds for each. That takes a list of its
# templates, which is written for the version that Debian 12 has.
function(link_fmt target)
  if(NOT fmt_VERSION MATCHES "^9\\.")
    target_link_libraries(${target} PUBLIC fmt::fmt-header-only)
    return()
  endif()
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/fmt_library.cpp)
  target_include_directories(${target} SYSTEM PUBLIC
    $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()
