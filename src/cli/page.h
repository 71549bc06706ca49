#pragma once

#include <filesystem>

#include "containers/json.h"
#include "trueshape/report.h"

namespace trueshape::cli {

// One self-contained web page that draws the layers beside the findings of a report's JSON.
std::string make_page(Json report, std::span<const LayerInfo> layers, std::string_view title);
void write_page(const Summary& summary, std::string_view title, const std::filesystem::path& path);

}  // namespace trueshape::cli
