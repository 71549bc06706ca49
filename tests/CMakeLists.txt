file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/fuzz/driver/")
add_executable(trueshape_tests ${test_sources})
set_target_properties(trueshape_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(trueshape_tests PRIVATE .)
target_precompile_headers(trueshape_tests PRIVATE ${TRUESHAPE_COMMON_HEADERS} <gmock/gmock.h>)
target_link_libraries(trueshape_tests PRIVATE trueshape_engine GTest::gmock_main)

# It needs only the headers of the calls, so it links nothing of the engine.
add_executable(declare_calls ../tools/declare_calls.cpp)
set_target_properties(declare_calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(declare_calls PRIVATE ../include ../src)
target_link_libraries(declare_calls PRIVATE fmt::fmt-header-only)

# Test code is compiled far more often than it is hot.
if(NOT MSVC)
  target_compile_options(trueshape_tests PRIVATE -O0)
  target_compile_options(declare_calls PRIVATE -O0)
endif()

if(TRUESHAPE_SANITIZE)
  add_subdirectory(fuzz)

  # ThreadSanitizer cannot share a program with AddressSanitizer.
  add_executable(thread_pool_tests core/base/thread_pool_test.cpp ../src/core/base/thread_pool.cpp
                                   ../src/core/base/subnormals.cpp ../src/core/base/os_process.cpp
                                   ../src/core/base/cpu_quota.cpp)
  set_target_properties(thread_pool_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    COMPILE_OPTIONS "-O1;-g;-fsanitize=thread" LINK_OPTIONS -fsanitize=thread)
  target_include_directories(thread_pool_tests PRIVATE ../include ../src)
  target_link_libraries(thread_pool_tests PRIVATE GTest::gmock_main fmt::fmt-header-only)
endif()

add_test(NAME unit COMMAND trueshape_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
