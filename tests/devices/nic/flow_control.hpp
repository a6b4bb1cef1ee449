#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>

#include "context.hpp"
#include "packet.hpp"

namespace independent_nic {

/// Priority flow control: which priorities the peer has paused, and which pause frames it is owed.
class FlowControl {
 public:
  explicit FlowControl(const Context& context)
      : context_(&context), settings_(&context.settings.port) {}

  void on_pause_frame(const PauseQuanta& quanta) {
    if (!settings_->obeys_pause) return;
    const Time at = context_->now + settings_->pause_reaction;
    for (std::size_t priority = 0; priority < priorities; ++priority)
      if (quanta[priority] >= 0) changes_.push_back({at, priority, at + length(quanta[priority])});
  }

  /// The MAC's signal, which the next cycle sees.
  void on_mac_signal(std::uint8_t paused) {
    const bool stalls = settings_->pfc == PfcOwner::mac_stalls;
    if (!stalls && !settings_->obeys_pause) return;
    const Time at =
        context_->now + settings_->clock_period + (stalls ? 0 : settings_->pause_reaction);
    for (std::size_t priority = 0; priority < priorities; ++priority) {
      const bool is_paused = (stalls ? paused : paused >> priority & 1) != 0;
      changes_.push_back({at, priority, is_paused ? never : 0});
    }
  }

  /// Lets the pauses and resumes whose reaction time is over take effect.
  void catch_up() {
    for (; next_event() <= context_->now; changes_.pop_front())
      paused_until_[changes_.front().priority] = end_of(changes_.front());
  }
  Time next_event() const { return changes_.empty() ? never : changes_.front().at; }
  Time paused_until(std::size_t priority) const { return paused_until_[priority]; }

  /// When the NIC must send a pause frame, to keep the `wanted` priorities of the peer paused.
  Time pause_frame_due_at(std::uint8_t wanted) const {
    if (settings_->pfc != PfcOwner::design) return never;
    if (wanted != announced_) return 0;
    return announced_ != 0 ? refresh_at_ : never;
  }

  PauseQuanta next_pause_frame(std::uint8_t wanted) {
    PauseQuanta quanta{};
    for (std::size_t priority = 0; priority < priorities; ++priority) {
      const std::int32_t otherwise = (announced_ >> priority & 1) != 0 ? 0 : -1;
      quanta[priority] = (wanted >> priority & 1) != 0 ? longest_pause : otherwise;
    }
    announced_ = wanted;
    refresh_at_ = context_->now + length(longest_pause) / 2;
    return quanta;
  }

 private:
  static constexpr std::int32_t longest_pause = 0xffff;

  struct Change {
    Time at;
    std::size_t priority;
    Time until;
  };

  /// When a priority may send again. `resume_delay` follows a pause, and not a needless resume.
  Time end_of(const Change& change) const {
    const Time delay = context_->settings.send_errata.resume_delay;
    if (delay == 0 || std::max(change.until, paused_until_[change.priority]) <= change.at)
      return change.until;
    return std::max(change.until, change.at) + delay;
  }

  /// A quantum is 512 bit times.
  Time length(std::int32_t quanta) const {
    return transfer_time(64.0 * quanta, context_->link_rate);
  }

  const Context* context_;
  const PortSettings* settings_;
  std::deque<Change> changes_;
  std::array<Time, priorities> paused_until_{};
  std::uint8_t announced_ = 0;
  Time refresh_at_ = 0;
};

}  // namespace independent_nic
