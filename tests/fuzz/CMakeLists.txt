file(GLOB_RECURSE fuzzer_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER fuzzer_sources EXCLUDE REGEX "_test.cpp$")
add_executable(trueshape_fuzzer ${fuzzer_sources})
set_target_properties(trueshape_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                  UNITY_BUILD ON)
target_include_directories(trueshape_fuzzer PRIVATE ..)
target_compile_options(trueshape_fuzzer PRIVATE -fno-sanitize=fuzzer-no-link
                                                -Wno-unused-command-line-argument)
target_link_libraries(trueshape_fuzzer PRIVATE trueshape_engine -fsanitize=fuzzer)
