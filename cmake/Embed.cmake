# Compiles text files into `target`, as the string_view `symbol` that src/report/embedded.h declares.
# JavaScript modules that import only each other become one, by losing their imports.
function(embed_text target symbol)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(text "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} part)
    string(REGEX REPLACE "\nimport {[^}]*} from \"\\./[a-z_]+\\.js\";" "" part "${part}")
    string(APPEND text "${part}")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "report/embedded.h"
const std::string_view trueshape::report::@symbol@ = R"embedded(@text@)embedded";
]])
  target_sources(${target} PRIVATE ${source})
endfunction()

function(embed_texts target)
  embed_text(${target} kFindingsManual docs/findings.md)
  embed_text(${target} kViewerPage web/viewer.html)
  embed_text(${target} kViewerStyle web/viewer.css)
  embed_text(${target} kViewerLayout web/layout.js)
  file(GLOB viewer CONFIGURE_DEPENDS web/viewer/*.js)
  embed_text(${target} kViewerScript ${viewer})
endfunction()
