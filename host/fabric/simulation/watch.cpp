#include "fabric/simulation/watch.hpp"

#include <algorithm>
#include <cmath>

namespace rocelab::fabric {
namespace {

/// A congested cable's score is the share of its rate that it fails to carry. Less than this is
/// taken for noise.
constexpr double telling_score = 0.05;

}  // namespace

Watch::Watch(Paths& paths, std::vector<Outage> outages, const RecoveryTerms& terms,
             std::uint64_t seed)
    : paths_(paths),
      terms_(terms),
      seed_(seed),
      actual_(paths.topology(), paths.health()),
      believed_(actual_),
      health_(paths.health()),
      flows_(outages.size()) {
  std::ranges::stable_sort(outages, {}, &Outage::at);
  for (const Outage& outage : outages) {
    agenda_.insert({outage.at, {Event::happens, reports_.size()}});
    reports_.push_back({outage});
  }
}

Nanoseconds Watch::next_time() const {
  return agenda_.empty() ? Nanoseconds(HUGE_VAL) : agenda_.begin()->first;
}

Watch::Change Watch::step(bool has_traffic) {
  const Nanoseconds now = next_time();
  const auto [event, index] = agenda_.extract(agenda_.begin()).mapped();
  const Outage& outage = reports_[index].outage;
  if (event == Event::happens) return happen(index);
  if (event == Event::known) {
    // News may overtake older news of the same part.
    std::size_t& learnt = learnt_[outage.part];
    if (index < learnt) return {};
    learnt = index;
    believed_[outage.part] = outage.share;
    paths_.set_health(believed_.health());
    return {.new_routes = true};
  }
  if (latest_[outage.part] != index || (event == Event::heartbeat && !has_traffic)) {
    suspects_.erase(index);
  } else if (event == Event::heartbeat) {
    beat(index, now);
  } else {
    detect(index, now);
  }
  return {};
}

Watch::Change Watch::happen(std::size_t index) {
  const Outage& outage = reports_[index].outage;
  actual_[outage.part] = outage.share;
  latest_[outage.part] = index;
  health_ = actual_.health();
  std::vector<std::uint32_t> cables = cables_of(paths_.topology(), outage.part);
  const auto announced = announced_.find(outage.part);
  const double told = announced == announced_.end() ? 1 : reports_[announced->second].outage.share;
  if (outage.share > 0 && outage.share < told) {
    if (1 - outage.share > telling_score) {
      suspects_[index] = {cables};
      agenda_.insert(
          {next_heartbeat(outage.part, outage.at, terms_, seed_), {Event::heartbeat, index}});
    }
  } else if (outage.share != told) {
    agenda_.insert({detection_of(outage, terms_, seed_), {Event::detected, index}});
  }
  return {std::move(cables)};
}

void Watch::beat(std::size_t index, Nanoseconds now) {
  Suspect& suspect = suspects_[index];
  suspect.beats = std::exchange(suspect.congested, false) ? suspect.beats + 1 : 0;
  if (suspect.beats < terms_.misses) {
    agenda_.insert({now + terms_.heartbeat, {Event::heartbeat, index}});
    return;
  }
  suspects_.erase(index);
  detect(index, now);
}

void Watch::detect(std::size_t index, Nanoseconds now) {
  OutageReport& report = reports_[index];
  announced_[report.outage.part] = index;
  const Nanoseconds spreading =
      reconvergence_of(report.outage.part, health_, paths_, terms_, Random(seed_ + index));
  report.detection = now - report.outage.at;
  report.reconvergence = spreading;
  agenda_.insert({now + spreading, {Event::known, index}});
}

void Watch::blame(std::optional<std::uint32_t> cable, std::uint32_t flow, std::uint32_t job) {
  std::vector<std::size_t> culprits;
  for (const auto& [part, index] : latest_) {
    const double share = reports_[index].outage.share;
    const Cable* const harmed = cable ? &paths_.topology().cables()[*cable] : nullptr;
    const bool has_it = harmed == nullptr ? share == 0
                        : part.is_node    ? part.number == harmed->a || part.number == harmed->b
                                          : part.number == cable;
    if (has_it && share < 1) culprits.push_back(index);
  }
  if (culprits.empty()) return;
  const std::size_t latest = std::ranges::max(culprits);
  flows_[latest].insert(flow);
  reports_[latest].jobs.insert(job);
}

bool Watch::has_blamed(std::uint32_t flow) const {
  return std::ranges::any_of(flows_, [&](const auto& flows) { return flows.contains(flow); });
}

bool Watch::expects_routes() const {
  return std::ranges::any_of(
      agenda_, [](const auto& entry) { return entry.second.first != Event::heartbeat; });
}

std::vector<OutageReport> Watch::reports() const {
  std::vector<OutageReport> reports = reports_;
  for (std::size_t index = 0; index < reports.size(); ++index)
    reports[index].flows = flows_[index].size();
  return reports;
}

}  // namespace rocelab::fabric
