// The command line, for Node where no addon fits.
#include <thread>

#include "cli/program.h"
#include "imports.h"
#include "io/containers/json.h"

// `line` is a JSON array of the program's name and its arguments. The command gets a thread of its
// own, so that Node's stays free to hear of signals.
extern "C" [[gnu::used]] void start_program(const char* line) {
  using namespace trueshape;
  const Json parsed = Json::parse(Bytes("the command line", line, nullptr));
  std::vector<std::string> words;
  for (const Json& word : parsed.as_array()) words.push_back(word.as_string());
  std::thread([words] { announce_end(cli::run_program(words)); }).detach();
}
