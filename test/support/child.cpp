#include "support/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/interfaces/catch_interfaces_capture.hpp>

#include "support/process.hpp"

namespace culvert::test {
namespace {

constexpr const char* child_variable = "CULVERT_TEST_CHILD";
constexpr int all_skipped = 4;  // Catch2's exit status

std::string current_case_filter() {
  std::string filter;
  for (const char c : Catch::getResultCapture().getCurrentTestName()) {
    if (std::ispunct(static_cast<unsigned char>(c)) != 0) filter += '\\';
    filter += c;
  }
  return filter;
}

std::vector<std::string> assignments(Environment changes) {
  changes[child_variable] = "1";
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string assignment = *entry;
    const std::size_t equals = assignment.find('=');
    changes.emplace(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
  std::vector<std::string> list;
  for (const auto& [name, value] : changes) list.push_back(std::string(name).append("=").append(value));
  return list;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

}  // namespace

bool in_child() { return detail::environment(child_variable).has_value(); }

ChildResult run_child(const Environment& environment) {
  std::vector<std::string> arguments{"/proc/self/exe", current_case_filter()};
  std::vector<std::string> variables = assignments(environment);
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0].c_str(), &actions, nullptr, null_terminated(arguments).data(),
                                null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  ChildResult result;
  std::array<char, 4096> buffer{};
  for (ssize_t n = 0; (n = read(ends[0], buffer.data(), buffer.size())) > 0;) result.output.append(buffer.data(), n);
  close(ends[0]);
  REQUIRE(error == 0);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return result;
}

bool passes_in_child(const Environment& environment, int runs) {
  if (in_child()) return false;
  for (int run = 0; run < runs; ++run) {
    const ChildResult child = run_child(environment);
    // Four failed assertions give the same status.
    if (child.status == all_skipped && child.output.find("FAILED") == std::string::npos) SKIP(child.output);
    INFO(child.output);
    REQUIRE(child.status == 0);
  }
  return true;
}

}  // namespace culvert::test
