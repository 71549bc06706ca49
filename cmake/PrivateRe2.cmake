# Run at install time, after Bundle.cmake. TensorFlow offers an RE2 of another ABI to every library
# that Python loads after it, so the bundled one gets names of its own, in `binding` too.

find_program(patchelf patchelf REQUIRED)
file(GLOB bundled ${libs}/libre2.so*)
if(NOT bundled)
  return()  # it was linked statically
endif()
cmake_path(GET bundled FILENAME shared_name)
set(private ${libs}/libtrueshape_re2.so)
file(RENAME ${bundled} ${private})

execute_process(COMMAND ${nm} --dynamic --defined-only ${private} OUTPUT_VARIABLE listing
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "_Z[A-Za-z0-9_]*3re2[A-Za-z0-9_]*" symbols "${listing}")
list(TRANSFORM symbols REPLACE "^.+$" "\\0 trueshape\\0\n")
set(new_names ${libs}/new_names.txt)
file(WRITE ${new_names} ${symbols})

foreach(edit
    "--rename-dynamic-symbols;${new_names};${private};${binding}"
    "--set-soname;libtrueshape_re2.so;${private}"
    "--replace-needed;${shared_name};libtrueshape_re2.so;${binding}")
  execute_process(COMMAND ${patchelf} ${edit} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
file(REMOVE ${new_names})
