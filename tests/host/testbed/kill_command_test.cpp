#include <gtest/gtest.h>
#include <unistd.h>

#include "support/checks.hpp"
#include "support/shell.hpp"
#include "testbed/real/reaper.hpp"

namespace rocelab::test {
namespace {

/// Starts two runs of a stand-in tool, and ends the first through this launcher. Returns the
/// signals that ended them: the second is ended here, by SIGKILL.
std::string signals_after_kill(const std::string& launcher_script) {
  const Scratch scratch;
  // The name is this process's own, so the command can match no other test's tool.
  const std::string name = fmt::format("tool{}", ::getpid());
  std::filesystem::copy_file("/bin/sh", scratch.path(name));
  const Words kill =
      kill_command({"sh", "-c", launcher_script, "launcher"}, {name, "-p", "41001", "192.0.2.1"});
  const std::string script = fmt::format(R"(
cd {0} && mkfifo started never
./{1} -c 'echo >started; read line <never' sh -p 41001 192.0.2.1 & first=$!
read line <started
./{1} -c 'echo >started; read line <never' sh -p 41002 192.0.2.1 & second=$!
read line <started
{2}
kill -KILL $first $second
for pid in $first $second; do wait $pid; kill -l $?; done
)",
                                         shell_line({scratch.path("")}), name, shell_line(kill));
  return execute({"bash", scratch.write("script", script)}).out;
}

TEST(KillCommand, EndsOnlyItsOwnRunWithPkill) {
  for (const std::string launch : {R"(exec "$@")", R"(exec sh -c "$*")"})
    EXPECT_EQ(signals_after_kill("[ $1 = pkill ] && " + launch), "TERM\nKILL\n") << launch;
}

TEST(KillCommand, EndsOnlyItsOwnRunWithoutPkill) {
  for (const std::string launch : {R"(exec "$@")", R"(exec sh -c "$*")"})
    EXPECT_EQ(signals_after_kill("[ $1 != pkill ] && " + launch), "TERM\nKILL\n") << launch;
}

}  // namespace
}  // namespace rocelab::test
