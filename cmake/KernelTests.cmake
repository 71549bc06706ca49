# The kernels' tests, and only as much of the engine as they call. That needs no library to be built
# for the target, so a cross compiler is enough. The `neon` preset uses it.

set(TRUESHAPE_GOOGLETEST /usr/src/googletest CACHE PATH "GoogleTest's sources")

file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp)
set_source_files_properties(${kernel_sources} PROPERTIES
  COMPILE_OPTIONS "${TRUESHAPE_KERNEL_OPTIONS}" SKIP_PRECOMPILE_HEADERS ON
  SKIP_UNITY_BUILD_INCLUSION ON)

set(folders base symbolic ir autodiff compile runtime)
list(TRANSFORM folders REPLACE ".+" "src/\\0/*.cpp")
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS ${folders})

set(ops activation assertion binary control conv cumulative einsum gather list list_gradient list_ops
        logic matmul movement normalize pool reduce resampling resize routine scan scatter sizes slice source
        state strided unary unary_gradient window)
list(TRANSFORM ops REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/ops/\\0.cpp")

file(GLOB test_sources CONFIGURE_DEPENDS tests/kernels/*.cpp tests/support/*.cpp)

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
