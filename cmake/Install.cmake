# What `cmake --install` gives: the command, and the library that find_package(trueshape) finds.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(trueshape_library STATIC $<TARGET_OBJECTS:trueshape_engine>)
add_library(trueshape::trueshape ALIAS trueshape_library)
set_target_properties(trueshape_library PROPERTIES OUTPUT_NAME trueshape EXPORT_NAME trueshape)
target_compile_features(trueshape_library INTERFACE cxx_std_20)
target_include_directories(trueshape_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(trueshape_library INTERFACE
  "$<BUILD_INTERFACE:${plain_libraries}>" JPEG::JPEG PNG::PNG ZLIB::ZLIB Threads::Threads)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/trueshape)
write_basic_package_version_file(trueshapeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/trueshapeConfig.cmake.in trueshapeConfig.cmake @ONLY)
install(TARGETS trueshape)
install(TARGETS trueshape_library EXPORT trueshapeTargets)
install(DIRECTORY include/trueshape TYPE INCLUDE)
install(EXPORT trueshapeTargets NAMESPACE trueshape:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/trueshapeConfig.cmake
              ${PROJECT_BINARY_DIR}/trueshapeConfigVersion.cmake
        DESTINATION ${package_folder})
