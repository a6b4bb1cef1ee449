#include "connect/launch.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"

namespace rocelab {

namespace {

/// A pkill for this one run of the tool, which its name and its port identify. The words mean
/// nothing to a shell, and after "--" a flag that a wrapper appends is an error that kills nothing.
/// The "+" keeps the pattern from matching its own text, in the command line of the shell that runs
/// it.
Words kill_command(const Words& tool) {
  const std::string& name = tool.front();
  const Words from_port(std::ranges::find(tool, "-p"), tool.end());
  return {"pkill", "-f", "--",
          fmt::format("{}+{}.+{}", name.front(), name.substr(1), join(from_port, "."))};
}

}  // namespace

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
    if (Words kill = *settings.launch; !kill.empty()) {
      std::ranges::move(kill_command(command), std::back_inserter(kill));
      reaper_.emplace(kill);
    }
  } catch (const RunError& error) {
    throw RunError("{}: launch failed: {}; correct the bench's launch", settings.place,
                   error.what());
  }
}

void Launch::await(const std::string& step, const std::function<bool()>& done,
                   const std::function<void()>& nudge) {
  constexpr Duration time_to_type = 10min;
  constexpr Duration between_nudges = 250ms;
  const Time deadline = loop_.now() + (fresh_ && !process_ ? time_to_type : settings_.timeout);
  const auto hopeless = [&] { return status() != 0 || (fresh_ && ended()); };
  while (!done() && !hopeless() && loop_.now() < deadline) {
    if (nudge) nudge();
    loop_.run_until([&] { return done() || hopeless(); },
                    std::min(deadline, loop_.now() + between_nudges));
  }
  if (!done()) fail(step, false);
  fresh_ = false;
}

void Launch::await_bytes(const std::string& step, const Channel& channel, std::size_t size) {
  await(step, [&] { return channel.available() >= size || channel.closed(); });
  if (channel.available() < size) fail(step, true);
}

void Launch::await_exit() {
  if (process_) await("exit cleanly", [&] { return process_->status() == 0; });
  is_over_ = true;
}

void Launch::end(const std::function<void()>& ask,
                 const std::function<bool()>& has_exited) noexcept {
  // A tool that has not connected yet exits when it finds nobody listening.
  if (std::exchange(is_over_, true) || (fresh_ && !uses_cm_) || (process_ && !reaper_)) return;
  const auto is_gone = [&] { return has_returned() || (has_exited && has_exited()); };
  try {
    if (ask) await_on_wall_clock(is_interrupted() ? 200ms : 1s, is_gone, ask);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): pkill needs no engine
  }
  if (is_gone()) return;
  try {
    if (reaper_) {
      reaper_->fire();
      await_on_wall_clock(settings_.timeout, [&] { return is_gone() || reaper_->finished(); }, ask);
    } else if (announce_) {
      announce_(fmt::format("If {} still runs on {}, end it.", tool_, to_text(settings_.address)));
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): pkill goes on by itself
  }
}

// A simulated engine's time can lag far behind. After an interrupt all the tools together get half
// a second, so that the program stops within one.
void Launch::await_on_wall_clock(Duration patience, const std::function<bool()>& done,
                                 const std::function<void()>& nudge) {
  using Clock = std::chrono::steady_clock;
  const Uninterruptible cleaning_up;
  const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(patience);
  const auto is_late = [&] {
    return Clock::now() > std::min(deadline, interrupted_at().value_or(deadline) + 500ms);
  };
  while (!done() && !is_late()) {
    if (nudge) nudge();
    loop_.run_until([&] { return done() || is_late(); }, loop_.now() + 50ms);
  }
}

std::optional<std::string> Launch::failure() const {
  if (status() == 0) return {};
  return fmt::format("{}: {} ended with status {}{}", settings_.place, tool_, status(), output());
}

void Launch::fail(const std::string& step, bool closed) {
  // A tool closes its connection before it says why.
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
