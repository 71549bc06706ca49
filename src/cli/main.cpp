#include <vector>

#include "cli/program.h"

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory left to say so
int main(int count, char** words) {
  return trueshape::cli::run_program(std::vector<std::string>(words, words + count));
}
