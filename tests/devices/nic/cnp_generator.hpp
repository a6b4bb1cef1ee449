#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "context.hpp"

namespace independent_nic {

/// Turns congestion marks into CNPs, with at most one in each interval for each group of QPs that
/// share a scope. The CNP delay comes first, so its jitter does not change the interval.
class CnpGenerator {
 public:
  struct Cnp {
    std::uint32_t qp;
    std::uint8_t dscp;
  };

  explicit CnpGenerator(Context& context)
      : context_(&context),
        settings_(&context.settings.cnp),
        runs_free_(settings_->cnp_timer_runs_free && settings_->cnp_interval > 0),
        intervals_(context.random.grid(settings_->cnp_interval)) {}

  void on_marked_packet(std::uint32_t qp, std::uint8_t dscp) {
    if (!settings_->sends_cnps) return;
    last_mark_at_ =
        std::max(last_mark_at_, context_->now + context_->with_noise(settings_->cnp_delay));
    context_->events.push({.at = last_mark_at_, .kind = Event::Kind::mark, .qp = qp, .dscp = dscp});
  }

  /// Each of these two returns the CNP to send now, if there is one.
  std::optional<Cnp> on_mark_event(const Event& event, std::uint32_t group_index) {
    if (!settings_->sends_cnps) return {};
    if (group_index >= groups_.size()) groups_.resize(group_index + 1);
    Group& group = groups_[group_index];
    const std::int64_t dscp = settings_->cnp_dscp;
    const Cnp cnp{event.qp, dscp < 0 ? event.dscp : static_cast<std::uint8_t>(dscp)};
    // A free-running timer that defers marks sends CNPs only at its edges.
    const bool waits_for_edge = runs_free_ && settings_->defers_marks;
    if (event.at >= group.allowed_at && group.deferred.empty() && !waits_for_edge) {
      group.allowed_at = next_interval(event.at);
      return cnp;
    }
    if (!settings_->defers_marks) return {};
    if (group.deferred.empty())
      schedule_release(waits_for_edge ? intervals_.after(event.at) : group.allowed_at, group_index);
    if (std::ranges::find(group.deferred, cnp.qp, &Cnp::qp) == group.deferred.end())
      group.deferred.push_back(cnp);
    return {};
  }

  Cnp on_release_event(const Event& event) {
    Group& group = groups_[event.qp];
    const Cnp cnp = group.deferred.front();
    group.deferred.erase(group.deferred.begin());
    group.allowed_at = next_interval(event.at);
    if (!group.deferred.empty()) schedule_release(group.allowed_at, event.qp);
    return cnp;
  }

 private:
  struct Group {
    Time allowed_at = 0;
    std::vector<Cnp> deferred;
  };

  Time next_interval(Time time) const {
    return runs_free_ ? intervals_.after(time) : time + settings_->cnp_interval;
  }
  void schedule_release(Time at, std::uint32_t group_index) {
    context_->events.push({.at = at, .kind = Event::Kind::cnp_release, .qp = group_index});
  }

  Context* context_;
  const CnpSettings* settings_;
  bool runs_free_;
  Grid intervals_;
  Time last_mark_at_ = 0;
  std::vector<Group> groups_;
};

}  // namespace independent_nic
