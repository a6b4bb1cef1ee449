#include "analysis/finding.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "wire/packet.hpp"

namespace rocelab::analysis {
namespace {

std::string lasting(const Delays& delays) {
  if (delays.count == 0) return "an unknown time";
  const std::string least = to_text(delays.least);
  const std::string most = to_text(delays.most);
  return least == most ? most : least + " to " + most;
}

std::string cause_of(std::uint8_t syndrome) {
  constexpr std::array causes{"an invalid request", "a remote access error",
                              "a remote operational error"};
  const auto index = static_cast<std::size_t>(syndrome - Aeth::invalid_request);
  return index < causes.size() ? causes.at(index) : fmt::format("syndrome {:#x}", syndrome);
}

}  // namespace

std::string name_of(Kind kind) {
  constexpr std::array names{"throughput_collapse",
                             "unfairness",
                             "latency_inflation",
                             "pause_storm",
                             "fatal_nak",
                             "no_answer",
                             "go_back_0",
                             "loss",
                             "nak_recovery",
                             "read_recovery",
                             "timeout_recovery",
                             "spurious_resend",
                             "rnr",
                             "marks_without_cnps",
                             "cnps_without_slowdown",
                             "bad_icrc"};
  return names.at(static_cast<std::size_t>(kind));
}

void Delays::add(std::optional<Duration> delay) {
  if (delay) add(Delays{1, *delay, *delay, static_cast<double>(delay->count())});
}

void Delays::add(const Delays& others) {
  count += others.count;
  least = std::min(least, others.least);
  most = std::max(most, others.most);
  total_ps += others.total_ps;
}

std::optional<Duration> Delays::mean() const {
  if (count == 0) return {};
  return Duration(std::llround(total_ps / static_cast<double>(count)));
}

Finding& Finding::seen(std::initializer_list<Moment> moments, std::optional<Psn> at) {
  if (count++ == 0) psn = at;
  if (frames.size() + moments.size() > most_frames) return *this;
  for (const Moment& moment : moments) {
    const auto place = std::ranges::lower_bound(frames, moment.frame);
    if (moment && (place == frames.end() || *place != moment.frame))
      frames.insert(place, moment.frame);
  }
  return *this;
}

Finding& Findings::of(Kind kind, Side side) {
  const auto found = std::ranges::find_if(
      all_, [&](const Finding& finding) { return finding.kind == kind && finding.side == side; });
  return found != all_.end() ? *found : all_.emplace_back(Finding{kind, side});
}

std::string describe(const Finding& finding) {
  constexpr std::array sides{"on one side of the capture point or the other",
                             "before the capture point", "after the capture point"};
  const std::string times = finding.count == 1 ? "once" : fmt::format("{} times", finding.count);
  const std::string at =
      finding.psn ? fmt::format("{}{} PSN {}", times, finding.count == 1 ? ", at" : ", first at",
                                finding.psn->value())
                  : times;
  const std::string delay = lasting(finding.delay);
  switch (finding.kind) {
    case Kind::loss:
      return fmt::format("A packet was lost {}: {}.",
                         sides.at(static_cast<std::size_t>(finding.side)), at);
    case Kind::nak_recovery:
      return fmt::format("A NAK came {} after the gap, and the resend {} after the NAK: {}.",
                         lasting(finding.nak_delay), delay, at);
    case Kind::read_recovery:
      return fmt::format("The requester asked again {} after a gap in the responses: {}.", delay,
                         at);
    case Kind::timeout_recovery:
      return fmt::format("The requester timed out, and resent after {}: {}.", delay, at);
    case Kind::go_back_0:
      return fmt::format("After a NAK the requester resent its message from the start: {}.", at);
    case Kind::spurious_resend:
      return fmt::format(
          "The requester resent what the responder already had, so an ACK was lost or late: {}.",
          at);
    case Kind::no_answer:
      return fmt::format("The requester kept resending from PSN {}, and no answer came.",
                         finding.psn.value_or(Psn()).value());
    case Kind::rnr:
      return fmt::format("The responder had no receive buffer, and asked for a wait of {}: {}.",
                         to_text(Aeth{finding.syndrome}.rnr_wait()), at);
    case Kind::fatal_nak:
      return fmt::format("The responder ended the QP for {}: {}.", cause_of(finding.syndrome), at);
    case Kind::bad_icrc: return fmt::format("A packet had a wrong ICRC: {}.", at);
    default: return finding.text;
  }
}

}  // namespace rocelab::analysis
