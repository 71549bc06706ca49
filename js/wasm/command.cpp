// The command line, for Node where no addon fits.
#include <thread>

#include "bindings/packing.h"
#include "cli/program.h"
#include "imports.h"
#include "wasm_host.h"

// `line` is a JavaScript array of the program's name and its arguments. The command gets a thread
// of its own, so that Node's stays free to hear of signals.
extern "C" [[gnu::used]] void start_program(void* line) {
  using namespace trueshape;
  WasmHost host(report::Interface::kCommand);
  std::vector<std::string> words;
  unpack(bindings::Argument(host, line, "line"), words);
  std::thread([words] { announce_end(cli::run_program(words)); }).detach();
}
