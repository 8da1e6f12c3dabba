#include "tests/cuda_harness/new_process.hpp"

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace gangway::harness {
namespace {

/// Tells the copy which of the test's calls is the one to run.
constexpr const char *call_variable = "TEST_HARNESS_CALL";
constexpr unsigned hang_seconds = 120;
/// The status is not 0, which a copy that never reached its call would give too.
constexpr int passed_status = 42;

std::vector<void (*)()> &openers() {
  static std::vector<void (*)()> list;
  return list;
}

[[noreturn]] void run_body(const std::function<void()> &body) {
  alarm(hang_seconds);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  try {
    for (const auto open : openers())
      open();
    body();
  } catch (const std::exception &error) {
    ADD_FAILURE() << error.what();
  }
  std::exit(testing::Test::HasFailure() ? EXIT_FAILURE : passed_status);
}

/// Numbers the calls within one run of one test.
int next_call(const testing::TestInfo &test) {
  static const testing::TestInfo *latest = nullptr;
  static testing::TimeInMillis started = 0;
  static int calls = 0;
  if (latest != &test || started != test.result()->start_timestamp())
    calls = 0;
  latest = &test;
  started = test.result()->start_timestamp();
  return calls++;
}

std::vector<char *> pointers_to(std::vector<std::string> &texts) {
  std::vector<char *> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string &text : texts)
    pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// `settings`, then what this process has under other names. GoogleTest's own settings stay
/// behind, or the copy would shard its one test away or overwrite our report.
std::vector<std::string> environment_with(std::vector<std::string> settings) {
  for (char **entry = environ; *entry != nullptr; ++entry) {
    const std::string inherited = *entry;
    const std::string name = inherited.substr(0, inherited.find('=') + 1);
    bool keep = !name.starts_with("GTEST_");
    for (const std::string &setting : settings)
      keep = keep && !setting.starts_with(name);
    if (keep)
      settings.push_back(inherited);
  }
  return settings;
}

std::string take_contents(int file) {
  std::ostringstream text;
  text << std::ifstream("/proc/self/fd/" + std::to_string(file)).rdbuf();
  close(file);
  return text.str();
}

} // namespace

OpenedInNewProcesses::OpenedInNewProcesses(void (*open)()) { openers().push_back(open); }

void in_new_process(const Process &process, const std::function<void()> &body) {
  const testing::TestInfo &test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string call = std::to_string(next_call(test));
  if (const char *wanted = std::getenv(call_variable)) {
    if (call == wanted)
      run_body(body);
    return;
  }

  std::vector<std::string> arguments = {"/proc/self/exe", std::string("--gtest_filter=") +
                                                              test.test_suite_name() + "." +
                                                              test.name()};
  std::vector<std::string> environment = environment_with(process.environment);
  environment.push_back(call_variable + ("=" + call));
  const int output_file = memfd_create("output", MFD_CLOEXEC);
  const int error_file = memfd_create("errors", MFD_CLOEXEC);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output_file, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, error_file, STDERR_FILENO);
  pid_t child = 0;
  int status = 0;
  const int refusal = posix_spawn(&child, arguments[0].c_str(), &actions, nullptr,
                                  pointers_to(arguments).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (refusal == 0)
    waitpid(child, &status, 0);
  const std::string output = take_contents(output_file);
  const std::string errors = take_contents(error_file);
  ASSERT_EQ(refusal, 0) << "the test program could not be started again";

  SCOPED_TRACE("process " + call + " with " + testing::PrintToString(process.environment));
  ASSERT_EQ(WIFSIGNALED(status) ? WTERMSIG(status) : 0, process.aborts ? SIGABRT : 0)
      << "the signal that ended it\n"
      << output << errors;
  ASSERT_TRUE(process.aborts || WEXITSTATUS(status) == passed_status) << output << errors;
  for (const std::string &report : process.reports)
    EXPECT_TRUE(errors.contains(report)) << "no \"" << report << "\" in:\n" << errors;
  for (const std::string &report : process.not_reported)
    EXPECT_FALSE(errors.contains(report)) << errors;
}

} // namespace gangway::harness
