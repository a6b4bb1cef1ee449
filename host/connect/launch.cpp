#include "connect/launch.hpp"

#include "base/error.hpp"

namespace rocelab {

Launch::Launch(const Attachment& attachment, const HostSettings& settings, std::string tool,
               const Words& command)
    : loop_(attachment.loop),
      settings_(settings),
      tool_(std::move(tool)),
      command_(settings.launch.value_or(Words())) {
  command_.insert(command_.end(), command.begin(), command.end());
  if (!settings.launch) {
    attachment.announce(
        fmt::format("Run this on {}:\n  {}", to_text(settings.address), shell_line(command_)));
    return;
  }
  try {
    process_.emplace(attachment.io, command_);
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
