#include "connect/process.hpp"

#include <array>
#include <csignal>
#include <deque>
#include <thread>

#include <boost/asio/steady_timer.hpp>
#include <boost/process/args.hpp>
#include <boost/process/async_pipe.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/io.hpp>
#include <boost/process/search_path.hpp>
#include <sys/prctl.h>

#include "base/error.hpp"

namespace rocelab {
namespace {

namespace bp = boost::process;
using namespace std::chrono_literals;

boost::filesystem::path locate(const std::string& program) {
  if (program.find('/') != std::string::npos) return program;
  boost::filesystem::path found = bp::search_path(program);
  if (found.empty()) throw RunError("there is no program {} on the PATH", program);
  return found;
}

}  // namespace

/// Shared with its pending handlers, which may run after the Process has gone.
class Process::Child : public std::enable_shared_from_this<Child> {
 public:
  Child(Io& io, const Words& command, std::size_t kept) : pipe_(io), timer_(io), kept_(kept) {
    std::error_code error;
    child_ = bp::child(
        bp::exe = locate(command.front()), bp::args = Words(command.begin() + 1, command.end()),
        bp::std_in<bp::null, (bp::std_out & bp::std_err)> pipe_, error,
        bp::extend::on_exec_setup = [](auto& /*executor*/) {
          ::setpgid(0, 0);
          ::prctl(PR_SET_PDEATHSIG, SIGTERM);  // in case rocelab is killed outright
        });
    if (error) throw RunError("{} could not be started: {}", command.front(), error.message());
    group_ = child_.id();
  }

  void read_output() {
    pipe_.async_read_some(boost::asio::buffer(chunk_),
                          [self = shared_from_this()](const auto& error, std::size_t size) {
                            self->output_.append(self->chunk_.data(), size);
                            if (self->output_.size() > self->kept_) {
                              self->output_.erase(0, self->output_.size() - self->kept_);
                            }
                            if (!error) self->read_output();
                          });
  }

  /// Reports an exit one period after seeing it, by when its last output has been read.
  void watch(bool exited) {
    timer_.expires_after(20ms);
    timer_.async_wait([self = shared_from_this(), exited](const auto& error) {
      if (error || self->ended_) return;
      if (!exited) {
        self->watch(!self->running());
        return;
      }
      const int raw = self->child_.native_exit_code();
      self->status_ = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    });
  }

  /// Asks first, so that a wrapper can pass the signal on to a remote command.
  void end() {
    ended_ = true;
    for (const int signal : {SIGTERM, SIGKILL}) {
      if (::kill(-group_, signal) != 0) break;
      const auto deadline = std::chrono::steady_clock::now() + 500ms;
      while ((running() || ::kill(-group_, 0) == 0) &&
             std::chrono::steady_clock::now() < deadline) {
        std::this_thread::sleep_for(2ms);
      }
    }
    boost::system::error_code ignored;
    pipe_.close(ignored);
  }

  const std::optional<int>& status() const { return status_; }
  const std::string& output() const { return output_; }

 private:
  bool running() {
    std::error_code ignored;
    return child_.running(ignored);
  }

  bp::async_pipe pipe_;
  boost::asio::steady_timer timer_;
  std::size_t kept_;
  bp::child child_;
  pid_t group_ = 0;
  bool ended_ = false;
  std::array<char, 1024> chunk_{};
  std::string output_;
  std::optional<int> status_;
};

Process::Process(Io& io, const Words& command, std::size_t kept)
    : child_(std::make_shared<Child>(io, command, kept)) {
  child_->read_output();
  child_->watch(false);
}

Process::~Process() { child_->end(); }

std::optional<int> Process::status() const { return child_->status(); }

const std::string& Process::output() const { return child_->output(); }

std::string Process::last_output() const {
  constexpr std::size_t most_lines = 8;
  std::deque<std::string_view> lines;
  for (std::string_view rest = child_->output(); !rest.empty();) {
    const std::size_t end = std::min(rest.find('\n'), rest.size() - 1);
    const std::string_view line = trim(rest.substr(0, end + 1));
    rest.remove_prefix(end + 1);
    if (line.find_first_not_of("-*") != std::string_view::npos) lines.push_back(line);
    if (lines.size() > most_lines) lines.pop_front();
  }
  std::string text;
  for (const std::string_view line : lines) text += fmt::format("\n  | {}", line);
  // A remote program must not be able to steer the user's terminal.
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
  return text;
}

}  // namespace rocelab
