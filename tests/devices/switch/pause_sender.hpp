#pragma once

#include <optional>

#include "headers.hpp"
#include "settings.hpp"

namespace independent_switch {

/// Decides when one port sends a pause frame, and what is in it.
class PauseSender {
 public:
  explicit PauseSender(const Settings::Pfc& pfc) : pfc_(pfc) {}

  /// When a frame is next due, if `congested` stays as it is.
  Cycle next_event(PriorityMask congested) const {
    if (pfc_.in_mac) return never;
    if (congested != announced_) return 0;
    return congested == 0 ? never : refresh_at_;
  }

  /// Returns the frame to send now, if one is due. `quantum` is in cycles.
  std::optional<Pause> poll(PriorityMask congested, double quantum, Cycle now) {
    if (now < next_event(congested)) return std::nullopt;
    // Without an explicit resume, the peer waits until its last pause expires.
    Pause pause{.priorities = congested | (pfc_.sends_resume ? announced_ : 0)};
    for (unsigned priority = 0; priority < priority_count; ++priority)
      if (contains(congested, priority)) pause.quanta[priority] = pfc_.quanta;
    announced_ = congested;
    refresh_at_ = now + static_cast<Cycle>(pfc_.refresh * pfc_.quanta * quantum);
    if (pause.priorities == 0) return std::nullopt;
    return pause;
  }

 private:
  Settings::Pfc pfc_;
  /// The priorities that the last frame paused.
  PriorityMask announced_ = 0;
  Cycle refresh_at_ = 0;
};

}  // namespace independent_switch
