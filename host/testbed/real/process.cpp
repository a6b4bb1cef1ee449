#include "testbed/real/process.hpp"

#include <array>
#include <csignal>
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

#include "common/error.hpp"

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

/// Shared with pending Asio handlers, which may run after the Process has been destroyed.
class Process::Child : public std::enable_shared_from_this<Child> {
 public:
  Child(Io& io, const Words& command, std::size_t max_output_bytes)
      : pipe_(io), timer_(io), max_output_bytes_(max_output_bytes) {
    std::error_code error;
    child_ = bp::child(
        bp::exe = locate(command.front()), bp::args = Words(command.begin() + 1, command.end()),
        bp::std_in<bp::null, (bp::std_out & bp::std_err)> pipe_, error,
        bp::extend::on_exec_setup = [](auto& /*executor*/) {
          ::setpgid(0, 0);
          ::prctl(PR_SET_PDEATHSIG, SIGTERM);  // in case rocelab is killed outright
        });
    if (error) throw RunError("{} could not be started: {}", command.front(), error.message());
    process_group_ = child_.id();
  }

  void read_output() {
    pipe_.async_read_some(boost::asio::buffer(chunk_), [self = shared_from_this()](
                                                           const auto& error, std::size_t size) {
      self->output_.append(self->chunk_.data(), size);
      if (self->output_.size() > self->max_output_bytes_) {
        self->output_.erase(0, self->output_.size() - self->max_output_bytes_);
      }
      if (!error) self->read_output();
    });
  }

  /// Polls for the exit, and reports it one period late so that the last output has been read.
  void watch(bool exited) {
    timer_.expires_after(20ms);
    timer_.async_wait([self = shared_from_this(), exited](const auto& error) {
      if (error || self->end_called_) return;
      if (!exited) {
        self->watch(!self->running());
        return;
      }
      const int wstatus = self->child_.native_exit_code();
      self->status_ = WIFSIGNALED(wstatus) ? 128 + WTERMSIG(wstatus) : WEXITSTATUS(wstatus);
    });
  }

  /// Sends SIGTERM before SIGKILL, so that a wrapper can forward the signal to a remote command.
  void end() {
    end_called_ = true;
    for (const int signal : {SIGTERM, SIGKILL}) {
      if (::kill(-process_group_, signal) != 0) break;
      const auto deadline = std::chrono::steady_clock::now() + 500ms;
      while ((running() || ::kill(-process_group_, 0) == 0) &&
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
  std::size_t max_output_bytes_;
  bp::child child_;
  pid_t process_group_ = 0;
  bool end_called_ = false;
  std::array<char, 1024> chunk_{};
  std::string output_;
  std::optional<int> status_;
};

Process::Process(Io& io, const Words& command, std::size_t max_output_bytes)
    : child_(std::make_shared<Child>(io, command, max_output_bytes)) {
  child_->read_output();
  child_->watch(false);
}

Process::~Process() { child_->end(); }

std::optional<int> Process::status() const { return child_->status(); }

const std::string& Process::output() const { return child_->output(); }

std::string Process::last_output() const {
  constexpr std::size_t max_lines = 8;
  Words lines = split(child_->output(), '\n');
  // Skip blank lines, and the lines of dashes or asterisks that perftest prints.
  std::erase_if(lines, [](const auto& line) { return line.find_first_not_of("-*") == line.npos; });
  std::string text;
  for (std::size_t index = std::max(lines.size(), max_lines) - max_lines; index < lines.size();
       ++index)
    text += "\n  | " + lines[index];
  // Remove control characters, so that a remote program cannot control the user's terminal.
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
  return text;
}

}  // namespace rocelab
