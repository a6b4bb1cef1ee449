#include "testbed/real/reaper.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/error.hpp"
#include "common/files.hpp"

namespace rocelab {

Words kill_command(const Words& launcher, const Words& tool) {
  const std::string& name = tool.front();
  const Words from_port(std::ranges::find(tool, "-p"), tool.end());
  // Match the tool's name, and its arguments from "-p" on, as in "r+ping.+-p.20000". The first "+"
  // keeps the pattern from matching the command lines that contain the pattern itself.
  const std::string pattern =
      fmt::format("{}+{}.+{}", name.front(), name.substr(1), join(from_port, "."));
  const std::string without_pkill =
      fmt::format(R"(end() {{ tr '\0' ' ' </proc/$1/cmdline | grep -qE {} && kill $1; }}; )"
                  "for pid in $(pidof {}); do end $pid; done",
                  shell_line({pattern}), name);
  const std::string launch = shell_line(launcher);
  return {"sh", "-c",
          fmt::format(R"({0} pkill -f -- {1} || printf '%s\n' {2} | {0} sh)", launch,
                      shell_line({pattern}), shell_line({without_pkill}))};
}

Reaper::Reaper(const Words& command) {
  // The shell passes the command's words on as they are, and interprets none of them.
  Words words{"sh", "-c", R"(read -r line || exec timeout -k 1 20 "$@")", "rocelab-reaper"};
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw RunError("no socket could be made: {}", error_text(errno));
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
  for (const int output : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_addopen(&files, output, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  // A separate session keeps the process from receiving the Ctrl-C that ends rocelab.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error =
      ::posix_spawn(&process_, "/bin/sh", &files, &attributes, arguments.data(), ::environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  ::close(ends[0]);
  if (error != 0) {
    ::close(ends[1]);
    throw RunError("/bin/sh could not be started: {}", error_text(error));
  }
  trigger_ = ends[1];
}

Reaper::~Reaper() {
  if (trigger_ < 0) return;
  ::send(trigger_, "\n", 1, MSG_NOSIGNAL);
  ::close(trigger_);
  ::waitpid(process_, nullptr, 0);
}

void Reaper::fire() {
  if (trigger_ >= 0) ::close(std::exchange(trigger_, -1));
}

bool Reaper::finished() {
  if (trigger_ < 0 && process_ != 0 && ::waitpid(process_, nullptr, WNOHANG) != 0) process_ = 0;
  return process_ == 0;
}

}  // namespace rocelab
