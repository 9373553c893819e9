#pragma once

#include <map>
#include <string>

namespace culvert::test {

using Environment = std::map<std::string, std::string>;

struct ChildResult {
  int status = 0;  ///< The exit status, or 128 plus the signal.
  std::string output;
};

/// Whether this process was started by `run_child`.
bool in_child();

/// Runs the current test case alone, in a new process with these variables changed.
ChildResult run_child(const Environment& environment = {});

/// For a case that needs a process of its own. Put this before any section or generator:
///
///     if (passes_in_child({{"CULVERT_MODEL", "pools=0"}})) return;
///
/// The parent requires each of `runs` children to pass, and gets true. A child gets false and goes on.
bool passes_in_child(const Environment& environment = {}, int runs = 1);

}  // namespace culvert::test
