#include "workflows/analysis/alignment/direction_skew.hpp"

#include "common/quantiles.hpp"

namespace rocelab::analysis {
namespace {

/// A request or an answer.
struct Event {
  std::uint32_t psn = 0;
  std::uint32_t direction = 0;
  Stamp time{};

  friend auto operator<=>(const Event&, const Event&) = default;
};

/// The path's packets of one kind, sorted by PSN, then by QP, and then by time.
template <typename IsWanted>
std::vector<Event> events_of(const Window& window, const Path& path, IsWanted is_wanted) {
  std::vector<Event> events;
  for (const SightingIndex index : path.sightings) {
    const Sighting& one = window[index];
    if (one.leader == index && is_wanted(one.frame.packet))
      events.push_back({one.frame.packet.psn.value(), one.direction, one.time});
  }
  std::ranges::sort(events);
  return events;
}

std::span<const Event> with_psn(const std::vector<Event>& events, std::uint32_t psn) {
  return std::ranges::equal_range(events, psn, {}, &Event::psn);
}

/// The time at which each QP first has the PSN of these events, in ascending order.
std::vector<Stamp> first_times(std::span<const Event> events) {
  std::vector<Stamp> times;
  for (std::size_t at = 0; at < events.size(); ++at) {
    if (at == 0 || events[at].direction != events[at - 1].direction)
      times.push_back(events[at].time);
  }
  std::ranges::sort(times);
  return times;
}

/// The times from requests to their answers. Where several QPs use a PSN, the kth answer needs k
/// requests before it, whichever QPs they belong to.
std::vector<Stamp> answer_delays(const std::vector<Event>& requests,
                                 const std::vector<Event>& answers) {
  std::vector<Stamp> delays;
  for (std::size_t at = 0; at < answers.size();) {
    const std::span<const Event> same = with_psn(answers, answers[at].psn);
    const std::vector<Stamp> asked = first_times(with_psn(requests, answers[at].psn));
    const std::vector<Stamp> answered = first_times(same);
    for (std::size_t rank = 0; rank < answered.size() && asked.size() >= answered.size(); ++rank)
      delays.push_back(answered[rank] - asked[rank]);
    at += same.size();
  }
  return delays;
}

/// How much too late the requests are stamped, if many answers precede them.
Stamp lateness_of_requests(const std::vector<Stamp>& delays) {
  std::vector<Stamp> leads;
  for (const Stamp delay : delays) {
    if (delay < 0ns) leads.push_back(-delay);
  }
  if (leads.size() <
          std::max<std::size_t>(delays.size() / 5, std::min<std::size_t>(delays.size(), 2)) ||
      leads.empty())
    return {};
  // Leave out an answer whose own request the capture missed, and which met a later retransmission.
  const Stamp limit = 2 * median(leads) + 10us;
  std::erase_if(leads, [&](Stamp lead) { return lead > limit; });
  return std::ranges::max(leads);
}

/// The time from the latest retransmission of a NAK's PSN to the NAK. It is empty unless there is
/// such a retransmission, and all of them precede the NAK.
std::optional<Stamp> lag_of_nak(const std::vector<Event>& requests, const Event& nak) {
  constexpr std::size_t max_transmissions = 256;
  const std::span<const Event> same = with_psn(requests, nak.psn);
  const std::span<const Event> next = with_psn(requests, (nak.psn + 1) % Psn::modulus);
  if (same.size() > max_transmissions) return {};
  Stamp min_lag = Stamp::max();
  for (const Event& request : same) {
    // A retransmission comes after the next PSN, which caused the NAK.
    const auto successors =
        std::ranges::equal_range(next, request.direction, {}, &Event::direction);
    if (successors.empty() || successors.front().time >= request.time) continue;
    // So does a late original. It is the only copy, and comes nearer to the packet that overtook it
    // than to that packet's retransmission. If there is none, it comes just before its NAK.
    const Stamp lag = nak.time - request.time;
    const bool is_late_original =
        std::ranges::count(same, request.direction, &Event::direction) == 1 &&
        (successors.size() > 1
             ? request.time - successors[0].time < successors[1].time - request.time
             : lag < 4us);
    min_lag = std::min(min_lag, is_late_original ? 0ns : lag);
  }
  return min_lag > 0ns && min_lag < Stamp::max() ? std::optional(min_lag) : std::nullopt;
}

/// How much too late the answers are stamped, if NAKs follow the retransmissions that they caused.
Stamp lateness_of_naks(const std::vector<Event>& requests, const std::vector<Event>& naks) {
  std::vector<Stamp> lags;
  for (const Event& nak : naks) {
    if (const std::optional<Stamp> lag = lag_of_nak(requests, nak)) lags.push_back(*lag);
  }
  return !lags.empty() && 2 * lags.size() >= naks.size() ? std::ranges::max(lags) : Stamp();
}

/// How much too late the responses are stamped, if READs are repeated before the gaps that caused
/// that.
Stamp lateness_of_responses(const std::vector<Event>& requests, const std::vector<Event>& answers) {
  Stamp lateness{};
  std::size_t gaps = 0;
  std::size_t early_requests = 0;
  for (std::size_t at = 0; at + 1 < answers.size(); ++at) {
    // A response that comes once, after its successor, was asked for again or was overtaken.
    const Event& missing = answers[at];
    const std::span<const Event> next = std::span(answers).subspan(at + 1);
    if (next[0].psn != missing.psn + 1 || next[0].direction != missing.direction ||
        next[0].time >= missing.time || (at > 0 && answers[at - 1].psn == missing.psn))
      continue;
    // Only a retransmission repeats the successor too.
    const std::span<const Event> asked = with_psn(requests, missing.psn);
    if (asked.empty() || next.size() < 2 || next[1].psn != next[0].psn) continue;
    ++gaps;
    if (asked.back().time >= next[0].time) continue;
    ++early_requests;
    lateness = std::max(lateness, next[0].time - asked.back().time);
  }
  return 2 * early_requests > gaps ? lateness : Stamp();
}

void move_back(Window& window, Path& path, Stamp skew) {
  // The margin keeps an effect after its cause where the stamps are equal.
  skew += 1ns;
  path.skew += skew;
  path.has_other_clock = path.has_other_clock || !path.reverse->has_other_clock;
  for (const SightingIndex index : path.sightings) window[index].time -= skew;
}

}  // namespace

void remove_direction_skew(Window& window, Path& path) {
  if (path.reverse == nullptr || path.reverse == &path) return;
  Path& back = *path.reverse;
  // The file may be in the true order, with stamps that go back at each change of direction.
  if (back.steps_back >= 4 && path.steps_back == 0 && path.skew == 0ns && back.skew == 0ns &&
      path.taps.size() == 1 && back.taps.size() == 1)
    move_back(window, path, back.max_step_back);

  const std::vector<Event> requests =
      events_of(window, path, [](const Packet& packet) { return packet.is_from_requester(); });
  const std::vector<Event> answers = events_of(window, back, [](const Packet& packet) {
    return packet.is_ack() || packet.kind() == PacketKind::response;
  });
  const std::vector<Stamp> delays = answer_delays(requests, answers);
  if (delays.empty()) return;
  if (const Stamp skew = lateness_of_requests(delays); skew > 0ns) {
    move_back(window, path, skew);
    return;
  }
  const Stamp skew = std::max(
      lateness_of_naks(
          requests,
          events_of(window, back, [](const Packet& packet) { return packet.is_sequence_nak(); })),
      lateness_of_responses(requests, events_of(window, back, [](const Packet& packet) {
                              return packet.kind() == PacketKind::response;
                            })));
  // The answers can be moved back only as far as their requests.
  if (skew > 0ns && skew < std::ranges::min(delays)) move_back(window, back, skew);
}

}  // namespace rocelab::analysis
