// LevelDB's sorted tables, which index a checkpoint.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "core/base/bytes.h"

namespace trueshape::checkpoint {

using Table = std::map<std::string, Bytes, std::less<>>;

bool is_table(const Bytes& file);

// Verifies the checksum of every block.
Table read_table(const Bytes& file);

std::string write_table(const Table& table);

}  // namespace trueshape::checkpoint
