#include <algorithm>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/parser.h"

namespace trueshape::cli {
namespace {

int run(const std::vector<std::string>& words) {
  Console console(std::ranges::count(words, "--json") > 0);
  try {
    const std::vector<Command> commands = {
        inspect_command(),  check_command(), run_command(),   train_command(),
        evaluate_command(), diff_command(),  bench_command(), explain_command(),
    };
    const std::optional<Invocation> invocation = parse_command_line(commands, words);
    return invocation ? invocation->command->run(invocation->arguments, console) : 0;
  } catch (const Error& error) {
    return console.abort(error.findings());
  } catch (const std::bad_alloc&) {
    return console.abort({{.code = Code::kBadFile, .message = "there is not enough memory"}});
  } catch (const std::exception& error) {
    return console.abort({{.code = Code::kInternalError,
                           .message = fmt::format("Trueshape has a bug: {}", error.what())}});
  }
}

}  // namespace
}  // namespace trueshape::cli

// NOLINTNEXTLINE(bugprone-exception-escape): only if there is no memory left to say so
int main(int count, char** words) { return trueshape::cli::run({words + 1, words + count}); }
