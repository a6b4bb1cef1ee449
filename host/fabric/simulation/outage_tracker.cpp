#include "fabric/simulation/outage_tracker.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab::fabric {
namespace {

/// A cable that loses no more than this fraction of its rate is never detected as degraded.
constexpr double min_degradation = 0.05;

}  // namespace

OutageTracker::OutageTracker(Paths& paths, std::vector<Outage> outages,
                             const RecoveryOptions& options, std::uint64_t seed)
    : paths_(paths),
      options_(options),
      seed_(seed),
      actual_parts_(paths.topology(), paths.health()),
      believed_parts_(actual_parts_),
      actual_health_(paths.health()) {
  std::ranges::stable_sort(outages, {}, &Outage::at);
  for (const Outage& outage : outages) {
    events_.insert({outage.at, {Event::occurs, reports_.size()}});
    reports_.push_back({outage});
  }
}

Nanoseconds OutageTracker::next_time() const {
  return events_.empty() ? Nanoseconds(HUGE_VAL) : events_.begin()->first;
}

OutageTracker::Change OutageTracker::step(bool has_traffic) {
  const Nanoseconds now = next_time();
  const auto [event, index] = events_.extract(events_.begin()).mapped();
  const Outage& outage = reports_[index].outage;
  if (event == Event::occurs) return occur(index);
  if (event == Event::converged) {
    // Ignore the outage if routing has already converged on a later one of the same part.
    std::size_t& newest = converged_[outage.part];
    if (index < newest) return {};
    newest = index;
    believed_parts_[outage.part] = outage.share;
    paths_.set_health(believed_parts_.health());
    return {.has_new_routes = true};
  }
  // Stop watching an outage if a later one of the same part has replaced it, or if it is a
  // degradation and no traffic is left to reveal it.
  if (occurred_[outage.part] != index || (event == Event::heartbeat && !has_traffic)) {
    suspects_.erase(index);
  } else if (event == Event::heartbeat) {
    check_suspect(index, now);
  } else {
    detect(index, now);
  }
  return {};
}

OutageTracker::Change OutageTracker::occur(std::size_t index) {
  const Outage& outage = reports_[index].outage;
  actual_parts_[outage.part] = outage.share;
  occurred_[outage.part] = index;
  actual_health_ = actual_parts_.health();
  std::vector<std::uint32_t> cables = cables_of(paths_.topology(), outage.part);
  const auto detected = detected_.find(outage.part);
  const double known_share =
      detected == detected_.end() ? 1 : reports_[detected->second].outage.share;
  // A slowdown is detected only by congestion over several heartbeats. A failure or an improvement
  // is detected at a time that can be computed now.
  if (outage.share > 0 && outage.share < known_share) {
    if (1 - outage.share > min_degradation) {
      suspects_[index] = {cables};
      events_.insert(
          {next_heartbeat(outage.part, outage.at, options_, seed_), {Event::heartbeat, index}});
    }
  } else if (outage.share != known_share) {
    events_.insert({detection_of(outage, options_, seed_), {Event::detected, index}});
  }
  return {std::move(cables)};
}

void OutageTracker::check_suspect(std::size_t index, Nanoseconds now) {
  Suspect& suspect = suspects_[index];
  suspect.congested_heartbeats =
      std::exchange(suspect.was_congested, false) ? suspect.congested_heartbeats + 1 : 0;
  if (suspect.congested_heartbeats < options_.misses) {
    events_.insert({now + options_.heartbeat, {Event::heartbeat, index}});
    return;
  }
  suspects_.erase(index);
  detect(index, now);
}

void OutageTracker::detect(std::size_t index, Nanoseconds now) {
  OutageReport& report = reports_[index];
  detected_[report.outage.part] = index;
  const Nanoseconds reconvergence =
      reconvergence_of(report.outage.part, actual_health_, paths_, options_, Random(seed_ + index));
  report.detection = now - report.outage.at;
  report.reconvergence = reconvergence;
  events_.insert({now + reconvergence, {Event::converged, index}});
}

void OutageTracker::attribute(std::optional<std::uint32_t> cable, std::uint32_t flow,
                              std::uint32_t job) {
  std::vector<std::size_t> causes;
  for (const auto& [part, index] : occurred_) {
    const double share = reports_[index].outage.share;
    const Cable* const affected = cable ? &paths_.topology().cables()[*cable] : nullptr;
    const bool is_cause = affected == nullptr ? share == 0
                          : part.is_node ? part.number == affected->a || part.number == affected->b
                                         : part.number == cable;
    if (is_cause && share < 1) causes.push_back(index);
  }
  if (causes.empty()) return;
  const std::size_t latest = std::ranges::max(causes);
  reports_[latest].flows.insert(flow);
  reports_[latest].jobs.insert(job);
}

bool OutageTracker::is_attributed(std::uint32_t flow) const {
  return std::ranges::any_of(
      reports_, [&](const OutageReport& report) { return report.flows.contains(flow); });
}

bool OutageTracker::expects_routes() const {
  return std::ranges::any_of(
      events_, [](const auto& entry) { return entry.second.first != Event::heartbeat; });
}

}  // namespace rocelab::fabric
