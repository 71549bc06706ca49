# Compiles a text file into `target`, as the string_view `symbol` that src/cli/embedded.h declares.
function(embed_text target symbol path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "cli/embedded.h"
const std::string_view trueshape::cli::@symbol@ = R"embedded(@text@)embedded";
]])
  target_sources(${target} PRIVATE ${source})
endfunction()

function(embed_texts target)
  embed_text(${target} kFindingsManual docs/findings.md)
  embed_text(${target} kViewerPage web/viewer.html)
  embed_text(${target} kViewerStyle web/viewer.css)
  embed_text(${target} kViewerLayout web/layout.js)
  embed_text(${target} kViewerScript web/viewer.js)
endfunction()
