// Text files that the build compiles in, so that the binary stands alone. See cmake/Embed.cmake.
#pragma once

#include <string_view>

namespace trueshape::report {

extern const std::string_view kFindingsManual;  // docs/findings.md
extern const std::string_view kViewerPage;      // web/viewer.html
extern const std::string_view kViewerStyle;     // web/viewer.css
extern const std::string_view kViewerLayout;    // web/layout.js
extern const std::string_view kViewerScript;    // web/viewer/*.js

}  // namespace trueshape::report
