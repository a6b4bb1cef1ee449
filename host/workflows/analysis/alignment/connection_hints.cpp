#include "workflows/analysis/alignment/connection_hints.hpp"

#include <set>
#include <utility>

#include "workflows/analysis/message_tracker.hpp"

namespace rocelab::analysis {
namespace {

/// Resetting a QP takes at least this long.
constexpr Stamp min_reset_time = 1ms;

bool has_msn(const Sighting& one) {
  return info(one.frame.packet.opcode).aeth && !one.frame.headers_truncated &&
         one.frame.icrc != Dissection::Icrc::bad;
}

/// The requests, or the answers, of one QP.
struct Side {
  const Path* requests_path = nullptr;
  bool is_answers = false;
  Qpn qp{};
  std::uint16_t udp_port = 0;
  /// The highest PSN of any packet.
  Psn highest;
  /// The first PSN that was retransmitted or NAKed, with its time.
  std::optional<std::pair<std::uint32_t, Stamp>> first_loss;
  /// The highest PSN of a request, or the highest that an answer gives for one, with the time of
  /// the last packet.
  std::optional<std::pair<std::uint32_t, Stamp>> end;
  const Side* partner = nullptr;
  bool is_certain = false;
  bool is_paired_by_loss = false;

  void add(const Sighting& one) {
    const Packet& packet = one.frame.packet;
    const std::pair event{packet.psn.value(), one.time};
    if (one.hindsight.starts_new_run) end.reset();
    const bool goes_back = end && packet.psn.distance_from(highest) <= 0;
    if (!first_loss && (packet.opcode == Opcode::acknowledge ? !packet.is_ack() : goes_back))
      first_loss = event;
    if (!goes_back) highest = packet.psn;
    const bool names_request = !is_answers || packet.is_ack() || starts_message(packet.opcode);
    if (names_request &&
        (!end || packet.psn.distance_from(Psn(end->first)) >= 0 || one.time - end->second > 500ms))
      end = event;
    if (end) end->second = one.time;
  }
};

bool is_pairable(const Sighting& one) {
  const Packet& packet = one.frame.packet;
  return one.path != nullptr && one.path->reverse != nullptr &&
         service_of(packet.opcode) == Service::rc && packet.kind() != PacketKind::other;
}

/// Keyed by Sighting::direction, and by whether they are the answers.
std::map<std::pair<std::uint32_t, bool>, Side> sides_of(const Window& window,
                                                        const std::vector<SightingIndex>& packets) {
  std::map<std::pair<std::uint32_t, bool>, Side> sides;
  for (const SightingIndex index : packets) {
    const Sighting& one = window[index];
    if (!is_pairable(one)) continue;
    const bool is_answers = !one.frame.packet.is_from_requester();
    sides
        .try_emplace({one.direction, is_answers}, is_answers ? one.path->reverse : one.path,
                     is_answers, one.frame.packet.destination_qp, one.frame.source_port)
        .first->second.add(one);
  }
  return sides;
}

/// Pairs the sides whose `event` has the same PSN, in the order of its time.
void pair_by(std::vector<Side*> sides,
             std::optional<std::pair<std::uint32_t, Stamp>> Side::* event) {
  std::erase_if(sides,
                [&](const Side* side) { return side->partner != nullptr || !(side->*event); });
  const auto event_of = [&](const Side* side) {
    return (side->*event).value_or(std::pair{0U, 0ns});
  };
  const auto group_of = [&](const Side* side) {
    return std::tuple{side->requests_path, side->udp_port, event_of(side).first};
  };
  std::ranges::stable_sort(sides, {}, [&](const Side* side) {
    return std::tuple{group_of(side), side->is_answers, event_of(side).second};
  });
  for (auto first = sides.begin(); first != sides.end();) {
    const auto end = std::find_if(
        first, sides.end(), [&](const Side* side) { return group_of(side) != group_of(*first); });
    const auto answers =
        std::find_if(first, end, [](const Side* side) { return side->is_answers; });
    for (std::ptrdiff_t rank = 0; rank < std::min(answers - first, end - answers); ++rank) {
      first[rank]->partner = answers[rank];
      answers[rank]->partner = first[rank];
      answers[rank]->is_certain = end - first == 2;
    }
    first = end;
  }
}

/// Where some QPs' answers end before their requests do, equal last PSNs prove nothing. The QPs of
/// such a group are paired in the order of their progress.
void pair_unfinished(std::vector<Side*> sides) {
  const auto group_of = [](const Side* side) {
    return std::pair{side->requests_path, side->udp_port};
  };
  std::erase_if(sides, [](const Side* side) { return !side->end || side->is_paired_by_loss; });
  std::ranges::stable_sort(sides, {}, group_of);
  for (auto first = sides.begin(); first != sides.end();) {
    const std::span<Side*> group =
        std::ranges::equal_range(first, sides.end(), group_of(*first), {}, group_of);
    first += std::ssize(group);
    if (std::ranges::count(group, nullptr, &Side::partner) == 0) continue;
    const Psn origin = group.front()->highest;
    std::ranges::stable_sort(group, {}, [&](const Side* side) {
      return std::pair{side->is_answers, side->highest.distance_from(origin)};
    });
    const std::size_t pairs = group.size() / 2;
    const bool is_balanced =
        std::cmp_equal(2 * std::ranges::count(group, true, &Side::is_answers), group.size());
    for (Side* const side : group) side->is_certain = false;
    for (std::size_t rank = 0; is_balanced && rank < pairs; ++rank)
      group[pairs + rank]->partner = group[rank];
  }
}

}  // namespace

void RunDetector::advance(std::vector<Progress>& all, const Sighting& packet) {
  Progress& progress = all[packet.direction];
  const Packet& headers = packet.frame.packet;
  if (headers.is_from_requester()) {
    if (!progress.request_time || packet.hindsight.starts_new_run) progress.first_psn = headers.psn;
    progress.request_time = packet.time;
    progress.request_psn = headers.psn;
    progress.udp_port = packet.frame.source_port;
  } else if (has_msn(packet)) {
    progress.msn_has_moved =
        progress.msn_has_moved || (progress.answer_time && progress.msn != headers.aeth.msn);
    progress.answer_time = packet.time;
    progress.answer_psn = headers.psn;
    progress.msn = headers.aeth.msn;
  }
}

void RunDetector::release(const Sighting& packet) {
  if (packet.path == nullptr) return;
  if (packet.direction >= released_.size()) released_.resize(packet.direction + 1);
  advance(released_, packet);
}

void RunDetector::mark_new_runs(Window& window, const std::vector<SightingIndex>& packets) const {
  constexpr std::size_t max_candidates = 1024;
  std::vector<Progress> all = released_;
  // The requests that broke a silence out of sequence, by path.
  std::map<const Path*, std::vector<Candidate>> candidates;
  for (const SightingIndex index : packets) {
    Sighting& one = window[index];
    if (one.path == nullptr) continue;
    if (one.direction >= all.size()) all.resize(one.direction + 1);
    const Progress before = all[one.direction];
    advance(all, one);
    const Packet& packet = one.frame.packet;
    if (packet.is_from_requester() && before.request_time &&
        one.time - *before.request_time >= min_reset_time && packet.psn != before.request_psn + 1)
      candidates[one.path].push_back(
          {&one, packet.psn == before.first_psn, one.frame.source_port != before.udp_port});
    const Stamp silence = one.time - before.answer_time.value_or(one.time);
    if (!has_msn(one) || silence < min_reset_time) continue;
    std::vector<Candidate>& requests = candidates[one.path->reverse];
    for (std::size_t age = 0; age < std::min(requests.size(), max_candidates); ++age) {
      const Candidate& candidate = requests[requests.size() - 1 - age];
      if (one.time - candidate.request->time > silence / 2) break;
      judge(candidate, packet, before, silence);
    }
    while (!requests.empty() && requests.back().request->hindsight.starts_new_run)
      requests.pop_back();
  }
}

void RunDetector::judge(const Candidate& candidate, const Packet& answer, const Progress& before,
                        Stamp silence) {
  // Few timeouts are as long as this.
  constexpr Stamp long_silence = 500ms;
  // The capture may have missed the run's first requests, or its first answers.
  const std::int32_t psns = answer.psn.distance_from(candidate.request->frame.packet.psn);
  if (psns < -1024 || psns >= 1 << 16) return;
  const std::uint32_t msn = answer.aeth.msn;
  const bool msn_falls = msn < before.msn && before.msn - msn < Psn::modulus - (1 << 16);
  const bool counts_from_request = std::cmp_less_equal(msn, psns + 1);
  Hindsight& hindsight = candidate.request->hindsight;
  if (answer.opcode != Opcode::acknowledge) {
    // A READ that is served again may repeat its old MSN, so that needs more evidence than an ACK.
    hindsight.starts_new_run |=
        msn_falls && (counts_from_request ? candidate.repeats_whole_run || silence >= long_silence
                                          : silence >= 2 * long_silence && 2 * msn <= before.msn);
  } else if (msn_falls) {
    hindsight.starts_new_run |= counts_from_request || silence >= long_silence;
  } else if (silence >= long_silence && answer.psn.distance_from(before.answer_psn) < 0) {
    // If the responder does not count messages, a PSN that falls is the only sign.
    hindsight.starts_new_run |= !before.msn_has_moved && before.msn == 0;
  } else if (silence >= 2 * long_silence && candidate.repeats_whole_run &&
             (psns > 0 || candidate.has_new_port)) {
    hindsight.starts_new_run = true;
    hindsight.new_run_is_guess = !candidate.has_new_port;
  }
}

void suggest_pairs(Window& window, const std::vector<SightingIndex>& packets) {
  std::map<std::pair<std::uint32_t, bool>, Side> sides = sides_of(window, packets);
  std::set<std::tuple<const Path*, bool, std::uint16_t>> ports;
  for (const auto& [key, side] : sides)
    ports.emplace(side.requests_path, side.is_answers, side.udp_port);
  std::vector<Side*> all;
  for (auto& [key, side] : sides) {
    // A port tells QPs apart only if the other direction uses it too.
    if (!ports.contains({side.requests_path, !side.is_answers, side.udp_port})) side.udp_port = 0;
    all.push_back(&side);
  }
  pair_by(all, &Side::first_loss);
  for (Side* const side : all) side->is_paired_by_loss = side->partner != nullptr;
  pair_by(all, &Side::end);
  pair_unfinished(all);
  for (const SightingIndex index : packets) {
    Sighting& one = window[index];
    if (!is_pairable(one) || one.frame.packet.is_from_requester()) continue;
    const Side& side = sides.at({one.direction, true});
    if (side.partner != nullptr) one.hindsight.answers_qp = side.partner->qp;
    one.hindsight.pairing_is_certain = side.is_certain;
  }
}

}  // namespace rocelab::analysis
