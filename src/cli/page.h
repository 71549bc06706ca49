#pragma once

#include <filesystem>

#include "trueshape/report.h"

namespace trueshape::cli {

// Writes one self-contained web page that draws the summary's graph beside its findings.
void write_page(const Summary& summary, std::string_view title, const std::filesystem::path& path);

}  // namespace trueshape::cli
