cmake_minimum_required(VERSION 3.25)
project(classify LANGUAGES CXX)

find_package(trueshape 0.1 REQUIRED)
add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE trueshape::trueshape)
