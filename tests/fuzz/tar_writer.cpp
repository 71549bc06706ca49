#include "fuzz/tar_writer.h"

#include "core/base/integers.h"

namespace trueshape::fuzz {

std::string write_tar(const std::vector<TarEntry>& entries) {
  constexpr int64_t kBlock = 512;
  std::string tar;
  for (const auto& [name, contents] : entries) {
    std::string header(kBlock, '\0');
    name.copy(header.data(), 100);
    header.replace(124, 11, fmt::format("{:011o}", contents.size()));
    header.replace(257, 5, "ustar");
    header.replace(148, 8, 8, ' ');
    int sum = 0;
    for (const char byte : header) sum += static_cast<uint8_t>(byte);
    header.replace(148, 7, fmt::format("{:07o}", sum));
    tar.append(header).append(contents.view());
    tar.resize(round_up(std::ssize(tar), kBlock));
  }
  return tar;
}

}  // namespace trueshape::fuzz
