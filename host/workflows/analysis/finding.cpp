#include "workflows/analysis/finding.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "wire/packet.hpp"

namespace rocelab::analysis {
namespace {

std::string range_text(const Delays& delays) {
  if (delays.count == 0) return "an unknown time";
  const std::string min_delay = to_text(delays.min_delay);
  const std::string max_delay = to_text(delays.max_delay);
  return min_delay == max_delay ? max_delay : min_delay + " to " + max_delay;
}

std::string cause_of(std::uint8_t syndrome) {
  constexpr std::array causes{"an invalid request", "a remote access error",
                              "a remote operational error"};
  const auto index = static_cast<std::size_t>(syndrome - Aeth::invalid_request);
  return index < causes.size() ? causes.at(index) : fmt::format("syndrome {:#x}", syndrome);
}

}  // namespace

std::string name_of(FindingKind kind) {
  constexpr std::array names{"throughput_collapse",
                             "unfairness",
                             "latency_inflation",
                             "pause_storm",
                             "connection_rejected",
                             "connection_unanswered",
                             "wrong_udp_port",
                             "fatal_nak",
                             "no_answer",
                             "psn_reuse",
                             "go_back_0",
                             "loss",
                             "reordering",
                             "nak_recovery",
                             "read_recovery",
                             "timeout_recovery",
                             "spurious_resend",
                             "rnr",
                             "time_paused",
                             "dscp_rewritten",
                             "ecn_cleared",
                             "marks_without_cnps",
                             "cnps_without_slowdown",
                             "bad_icrc"};
  static_assert(names.size() == finding_kind_count);
  return names.at(static_cast<std::size_t>(kind));
}

Words names_of(const std::vector<FindingKind>& kinds) {
  Words names;
  for (const FindingKind kind : kinds) names.push_back(name_of(kind));
  return names;
}

void Delays::add(std::optional<Duration> delay) {
  if (delay) add(Delays{1, *delay, *delay, static_cast<double>(delay->count())});
}

void Delays::add(const Delays& others) {
  count += others.count;
  min_delay = std::min(min_delay, others.min_delay);
  max_delay = std::max(max_delay, others.max_delay);
  total_ps += others.total_ps;
}

std::optional<Duration> Delays::mean() const {
  if (count == 0) return {};
  return Duration(std::llround(total_ps / static_cast<double>(count)));
}

Finding& Finding::note(std::initializer_list<FrameTime> times, std::optional<Psn> at_psn) {
  if (count++ == 0) psn = at_psn;
  if (frames.size() + times.size() > max_frames) return *this;
  for (const FrameTime& when : times) {
    const auto place = std::ranges::lower_bound(frames, when.frame);
    if (when && (place == frames.end() || *place != when.frame)) frames.insert(place, when.frame);
  }
  return *this;
}

std::optional<Duration> Finding::recovery_time() const {
  const std::optional<Duration> reaction = delay.mean();
  if (!reaction) return {};
  return *reaction + nak_delay.mean().value_or(Duration());
}

Finding& Findings::of(FindingKind kind, LossSide side, std::optional<HopIndex> hop) {
  const auto found = std::ranges::find_if(all_, [&](const Finding& finding) {
    return finding.kind == kind && finding.side == side && finding.hop == hop;
  });
  return found != all_.end() ? *found : all_.emplace_back(Finding{kind, side, hop});
}

std::string times_text(std::uint64_t count) {
  return count == 1 ? "once" : fmt::format("{} times", count);
}

std::string describe(const Finding& finding) {
  constexpr std::array sides{"on one side of the capture point or the other",
                             "before the capture point", "after the capture point"};
  const std::string times = times_text(finding.count);
  // For example, "once, at PSN 7" or "3 times, first at PSN 7".
  const std::string tally =
      finding.psn ? fmt::format("{}{} PSN {}", times, finding.count == 1 ? ", at" : ", first at",
                                finding.psn->value())
                  : times;
  const std::string delay = range_text(finding.delay);
  switch (finding.kind) {
    case FindingKind::loss:
      return fmt::format(
          "A {} was lost {}: {}.", finding.of_responses ? "response" : "packet",
          finding.hop ? "between two taps" : sides.at(static_cast<std::size_t>(finding.side)),
          tally);
    case FindingKind::reordering:
      return fmt::format(
          "A packet arrived out of order, and was asked for again though it was not lost: {}.",
          tally);
    case FindingKind::psn_reuse:
      return fmt::format(
          "The requester gave two different requests the same PSN, so the responder takes the "
          "second for a duplicate and does not execute it: {}.",
          tally);
    case FindingKind::nak_recovery:
      if (finding.nak_delay.count + finding.delay.count == 0)
        return fmt::format("A NAK asked for a retransmission: {}.", tally);
      return fmt::format(
          "A NAK came {} after the gap, and the retransmission {} after the NAK: {}.",
          range_text(finding.nak_delay), delay, tally);
    case FindingKind::read_recovery:
      return fmt::format("The requester repeated its request {} after a gap in the responses: {}.",
                         delay, tally);
    case FindingKind::timeout_recovery:
      return fmt::format("The requester timed out, and retransmitted after {}: {}.", delay, tally);
    case FindingKind::go_back_0:
      return fmt::format("After a NAK the requester retransmitted its message from the start: {}.",
                         tally);
    case FindingKind::spurious_resend:
      return fmt::format(
          "The requester retransmitted data that had arrived, so an ACK was lost or late: {}.",
          tally);
    case FindingKind::no_answer:
      return fmt::format("The requester kept retransmitting from PSN {}, and no answer came.",
                         finding.psn.value_or(Psn()).value());
    case FindingKind::rnr:
      return fmt::format("The responder had no receive buffer, and asked for a wait of {}: {}.",
                         to_text(Aeth{finding.syndrome}.rnr_wait()), tally);
    case FindingKind::fatal_nak:
      return fmt::format("The responder failed the QP for {}: {}.", cause_of(finding.syndrome),
                         tally);
    case FindingKind::bad_icrc: return fmt::format("A packet had a wrong ICRC: {}.", tally);
    default: return finding.text;
  }
}

}  // namespace rocelab::analysis
