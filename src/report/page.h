#pragma once

#include <filesystem>

#include "io/containers/json.h"
#include "trueshape/model.h"

namespace trueshape::report {

// The model's summary at the input shapes of `report`, with that report attached.
Summary summary_as_checked(const Model& model, Options options, const Report& report);

// One self-contained web page that draws the layers beside the findings of a report's JSON.
std::string make_page(Json report, std::span<const LayerInfo> layers, std::string_view title);
// Whether the file is such a page.
bool is_page(const Bytes& file);

void write_page(const Summary& summary, std::string_view title, const std::filesystem::path& path);

}  // namespace trueshape::report
