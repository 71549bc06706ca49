file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(trueshape_tests ${test_sources})
set_target_properties(trueshape_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(trueshape_tests PRIVATE .)
target_precompile_headers(trueshape_tests PRIVATE ${TRUESHAPE_COMMON_HEADERS} <gmock/gmock.h>)
target_link_libraries(trueshape_tests PRIVATE trueshape_engine GTest::gmock_main)

# Test code is compiled far more often than it is hot.
if(NOT MSVC)
  target_compile_options(trueshape_tests PRIVATE -O0)
endif()

add_test(NAME unit COMMAND trueshape_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
