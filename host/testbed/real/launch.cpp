#include "testbed/real/launch.hpp"

#include <algorithm>
#include <utility>

#include "common/error.hpp"
#include "common/interrupt.hpp"

namespace rocelab {

Launch::Launch(const Attachment& attachment, const HostSettings& settings, std::string tool,
               const Words& command, bool uses_cm)
    : loop_(attachment.loop),
      settings_(settings),
      tool_(std::move(tool)),
      command_(settings.launch.value_or(Words())),
      announce_(attachment.announce),
      uses_cm_(uses_cm) {
  command_.insert(command_.end(), command.begin(), command.end());
  if (!settings.launch) {
    attachment.announce(
        fmt::format("Run this on {}:\n  {}", to_text(settings.address), shell_line(command_)));
    return;
  }
  try {
    process_.emplace(attachment.io, command_);
    // With no launcher the tool is a child of this process, and ends with it.
    if (!settings.launch->empty()) reaper_.emplace(kill_command(*settings.launch, command));
  } catch (const RunError& error) {
    throw RunError(R"({}: launch failed: {}; correct the bench's "launch")", settings.place,
                   error.what());
  }
}

void Launch::await(const std::string& step, const std::function<bool()>& done,
                   const std::function<void()>& retry) {
  constexpr Duration manual_start_timeout = 10min;
  constexpr Duration retry_interval = 250ms;
  const Time deadline =
      loop_.now() + (no_progress_yet_ && !process_ ? manual_start_timeout : settings_.timeout);
  const auto has_failed = [&] { return status() != 0 || (no_progress_yet_ && ended()); };
  while (!done() && !has_failed() && loop_.now() < deadline) {
    if (retry) retry();
    loop_.run_until([&] { return done() || has_failed(); },
                    std::min(deadline, loop_.now() + retry_interval));
  }
  if (!done()) fail(step, false);
  no_progress_yet_ = false;
}

void Launch::await_bytes(const std::string& step, const Channel& channel, std::size_t size) {
  await(step, [&] { return channel.available() >= size || channel.closed(); });
  if (channel.available() < size) fail(step, true);
}

void Launch::await_exit() {
  if (process_) await("exit cleanly", [&] { return process_->status() == 0; });
  is_cleaned_up_ = true;
}

void Launch::end(const std::function<void()>& request_exit,
                 const std::function<bool()>& has_exited) noexcept {
  // Two kinds of tool need no clean-up. One that has not connected yet exits when it finds nobody
  // listening, and a local child process ends with its Process.
  if (std::exchange(is_cleaned_up_, true) || (no_progress_yet_ && !uses_cm_) ||
      (process_ && !reaper_))
    return;
  const auto is_gone = [&] { return has_returned() || (has_exited && has_exited()); };
  try {
    if (request_exit) await_on_wall_clock(is_interrupted() ? 200ms : 1s, is_gone, request_exit);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): pkill needs no engine
  }
  if (is_gone()) return;
  try {
    if (reaper_) {
      reaper_->fire();
      await_on_wall_clock(
          settings_.timeout, [&] { return is_gone() || reaper_->finished(); }, request_exit);
    } else if (announce_) {
      announce_(fmt::format("If {} still runs on {}, end it.", tool_, to_text(settings_.address)));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): pkill goes on by itself
  }
}

// Uses the wall clock, because a simulated engine's time can lag far behind it. After an interrupt,
// all tools share half a second, so that the program stops within a second.
void Launch::await_on_wall_clock(Duration timeout, const std::function<bool()>& done,
                                 const std::function<void()>& retry) {
  using Clock = std::chrono::steady_clock;
  const Uninterruptible cleaning_up;
  const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout);
  const auto is_late = [&] {
    return Clock::now() > std::min(deadline, interrupted_at().value_or(deadline) + 500ms);
  };
  while (!done() && !is_late()) {
    if (retry) retry();
    loop_.run_until([&] { return done() || is_late(); }, loop_.now() + 50ms);
  }
}

std::optional<std::string> Launch::failure() const {
  if (status() == 0) return {};
  return fmt::format("{}: {} ended with status {}{}", settings_.place, tool_, status(), output());
}

void Launch::fail(const std::string& step, bool closed) {
  // A tool closes its connection before it prints the reason, so wait for its output.
  if (process_ && closed) loop_.run_until([&] { return ended(); }, loop_.now() + 2s);
  const std::string cause = ended() ? fmt::format("launch ended with status {}", status())
                            : closed
                                ? "it closed its connection"
                                : fmt::format("no answer within {}", to_text(settings_.timeout));
  const char* const cure = ended() || closed ? "try this command by hand"
                                             : "check that the host reaches that address, or raise "
                                               "tester.timeout, and try this command by hand";
  throw RunError("{}: {} did not {}: {}; {}:\n  {}{}", settings_.place, tool_, step, cause, cure,
                 shell_line(command_), output());
}

}  // namespace rocelab
