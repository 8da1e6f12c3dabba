#include "cli/environment/subprocess.hpp"

#include "cli/environment/output.hpp"
#include "cli/environment/refusal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace gangway::cli {
namespace {

std::vector<char *> pointers_to(const std::vector<std::string> &command) {
  std::vector<char *> words;
  words.reserve(command.size() + 1);
  for (const std::string &word : command)
    words.push_back(const_cast<char *>(word.c_str()));
  words.push_back(nullptr);
  return words;
}

} // namespace

void execute(const std::vector<std::string> &command) {
  const std::string &program = command.at(0);
#ifdef GANGWAY_SANITIZER_RUNTIME
  // The plugin of such a build needs it, and it works only as a process's first library.
  const char *others = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD",
         fmt::format("{} {}", GANGWAY_SANITIZER_RUNTIME, others != nullptr ? others : "").c_str(),
         1);
#endif
  execvp(program.c_str(), pointers_to(command).data());
  const int error = errno;
  const bool is_here =
      error == ENOENT && !program.contains('/') && access(program.c_str(), X_OK) == 0;
  show(fmt::format("gangway: error: can't run {}: {}{}\n", program, std::strerror(error),
                   is_here ? fmt::format("; is it ./{}?", program) : ""),
       stderr);
  std::exit(error == ENOENT ? 127 : 126);
}

std::string output_of(const std::vector<std::string> &command) {
  int ends[2] = {};
  if (pipe2(ends, O_CLOEXEC) != 0)
    throw Refusal("can't make a pipe: {}", std::strerror(errno));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.at(0).c_str(), &actions, nullptr,
                                 pointers_to(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  char buffer[4096];
  for (ssize_t count = 0; (count = read(ends[0], buffer, sizeof buffer)) > 0;)
    output.append(buffer, count);
  close(ends[0]);
  if (error != 0)
    throw Refusal("can't run {}: {}", command[0], std::strerror(error));
  waitpid(child, nullptr, 0);
  return output;
}

} // namespace gangway::cli
