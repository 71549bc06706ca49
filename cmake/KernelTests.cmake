# The kernels' tests, and only as much of the engine as they call. That needs no library to be built
# for the target, so a cross compiler is enough. The `neon` preset uses it.

set(TRUESHAPE_GOOGLETEST /usr/src/googletest CACHE PATH "GoogleTest's sources")

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/engine/cpu/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES
  COMPILE_OPTIONS "${TRUESHAPE_KERNEL_OPTIONS}" SKIP_PRECOMPILE_HEADERS ON
  SKIP_UNITY_BUILD_INCLUSION ON)

set(folders core/base core/symbolic core/ir core/autodiff engine/passes engine/runtime)
list(TRANSFORM folders REPLACE ".+" "src/\\0/*.cpp")
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS ${folders})

set(ops routine strided array/gather array/movement array/sizes array/slice array/scatter array/source
        control/* image/resampling image/resize math/activation math/binary math/cumulative math/einsum
        math/logic math/matmul math/reduce math/unary* nn/conv nn/normalize nn/pool nn/window)
list(TRANSFORM ops REPLACE ".+" "src/core/ops/\\0.cpp")
file(GLOB ops CONFIGURE_DEPENDS ${ops})

file(GLOB test_sources CONFIGURE_DEPENDS tests/engine/cpu/*.cpp tests/support/*.cpp)

add_library(googletest OBJECT ${TRUESHAPE_GOOGLETEST}/googletest/src/gtest-all.cc
                              ${TRUESHAPE_GOOGLETEST}/googletest/src/gtest_main.cc
                              ${TRUESHAPE_GOOGLETEST}/googlemock/src/gmock-all.cc)
target_include_directories(googletest SYSTEM PRIVATE ${TRUESHAPE_GOOGLETEST}/googletest
                                                     ${TRUESHAPE_GOOGLETEST}/googlemock)
set_target_properties(googletest PROPERTIES UNITY_BUILD ON)

add_executable(kernel_tests ${kernel_sources} ${engine_sources} ${ops} ${test_sources})
compile_by_folder(kernel_tests)
target_include_directories(kernel_tests PRIVATE include src tests)
target_compile_definitions(kernel_tests PRIVATE FMT_HEADER_ONLY)
target_precompile_headers(kernel_tests PRIVATE ${TRUESHAPE_COMMON_HEADERS})
target_link_libraries(kernel_tests PRIVATE googletest -static -Wl,--gc-sections)
target_compile_options(kernel_tests PRIVATE -ffunction-sections -fdata-sections)
