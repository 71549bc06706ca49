#pragma once

#include <cstdio>
#include <mutex>
#include <set>

#include "io/containers/json.h"
#include "trueshape/report.h"

namespace trueshape::cli {

// Where a command's results go: text on stdout with findings on stderr, or one JSON object.
class Console {
 public:
  explicit Console(bool is_json) : is_json_(is_json) {}

  bool is_json() const { return is_json_; }

  // Stops all further printing. Under mpirun, only rank 0 prints.
  void silence() { is_silent_ = true; }

  // Text for people, which is left out with --json. Names in it must have been made printable.
  void print(std::string_view text) const;

  // Like print(), for text that the user must see: it goes to stderr too if stdout has failed.
  void announce(std::string_view text) const;
  // Writes even with --json. A write that fails is remembered for close().
  void write(std::FILE* stream, std::string_view text) const;

  // Prints the findings and adjustments now, rather than at finish(), so that they come before
  // other text. None is printed twice.
  void show(const Report& report, std::FILE* stream = stderr);

  // Ends the process with `finding`, unless the command has ended already. Any thread may call it.
  void halt(const Finding& finding);

  // Ends a command and returns its exit status. `extra` members follow the report's in the JSON.
  int finish(const Report& report, const Json::Object& extra = {});
  // Ends a command that has no report, since it could not even read its model.
  int abort(const std::vector<Finding>& findings);
  // The process's exit status: the command's, unless something could not be printed.
  int close(int status) const;
  // The root cause, if the command has ended in failure.
  const std::optional<Finding>& fault() const { return fault_; }

 private:
  std::mutex ending_;
  bool has_ended_ = false;
  bool is_json_;
  bool is_silent_ = false;
  mutable int write_error_ = 0;  // errno of the first write that failed
  std::set<std::string> shown_;
  std::optional<Finding> fault_;
};

int exit_status(const Report& report);

}  // namespace trueshape::cli
