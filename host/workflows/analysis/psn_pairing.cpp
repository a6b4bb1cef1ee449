// The part of DirectionTable that pairs the two directions of a connection by their PSNs.

#include <bit>

#include "workflows/analysis/flow_direction.hpp"

namespace rocelab::analysis {
namespace {

/// An answer may lie this far beyond the captured requests, if some of those are missing.
constexpr Position max_pairing_distance = 64;

/// How well a candidate's requests fit an answer. The lowest rank is the best. A NAK fits best if
/// its PSN is missing from the requests, and any other answer if its PSN is among them and that
/// request asked for an answer. Among equals, the oldest request is answered first.
std::tuple<bool, bool, std::uint64_t> rank_of(FlowDirection& candidate, const Packet& answer) {
  const PacketHistory& requests = candidate.transfer.requests();
  const Transmission* const exact = requests.find(answer.psn);
  if (answer.kind() == PacketKind::nak) {
    const Transmission* const next = requests.after(answer.psn);
    return {exact != nullptr, next == nullptr, time_of(next).order};
  }
  return {candidate.transfer.distance_to(answer.psn) > 0,
          exact == nullptr || !exact->expects_answer, time_of(exact).order};
}

}  // namespace

std::array<DirectionTable::Candidate, 2> DirectionTable::listings_of(FlowDirection& dir) {
  const auto [psn, frame] = dir.first_request.value_or(std::pair{Psn(), 0});
  const std::int32_t negated_psn = -static_cast<std::int32_t>(psn.value());
  return {{{dir.source_host, dir.destination_host, dir.udp_port, negated_psn, frame, &dir},
           {dir.source_host, dir.destination_host, any_port, negated_psn, frame, &dir}}};
}

void DirectionTable::offer_for_pairing(FlowDirection& dir, Psn psn, std::uint64_t frame) {
  dir.first_request = {psn, frame};
  for (const Candidate& listing : listings_of(dir)) candidates_.insert(listing);
}

void DirectionTable::withdraw_from_pairing(FlowDirection& dir) {
  if (!dir.first_request) return;
  for (const Candidate& listing : listings_of(dir)) candidates_.erase(listing);
  dir.first_request.reset();
}

std::vector<FlowDirection*> DirectionTable::candidates_near(const FlowDirection& dir,
                                                            std::int32_t udp_port, Psn psn) const {
  // Limiting the search keeps the time linear in the number of QPs.
  constexpr std::size_t max_each_way = 24;
  const auto from_psn = [&](std::int64_t first_psn) {
    return candidates_.lower_bound(
        {dir.destination_host, dir.source_host, udp_port, static_cast<std::int32_t>(-first_psn)});
  };
  const auto is_listed = [&](auto place) {
    return place != candidates_.end() && place->source == dir.destination_host &&
           place->destination == dir.source_host && place->udp_port == udp_port;
  };
  std::vector<FlowDirection*> found;
  found.reserve(2 * max_each_way);
  // Both searches go towards lower first PSNs, and wrap around.
  for (const Psn start : {psn, psn + max_pairing_distance}) {
    auto next = from_psn(start.value());
    for (std::size_t count = 0; count < max_each_way; ++count, ++next) {
      if (!is_listed(next)) next = from_psn(Psn::modulus);
      if (!is_listed(next) || std::ranges::count(found, next->dir) > 0) break;
      const std::int32_t past_first =
          psn.distance_from(Psn(static_cast<std::uint64_t>(-next->negated_psn)));
      if (std::abs(past_first) > max_unpaired_psns_ + max_pairing_distance) break;
      found.push_back(next->dir);
    }
  }
  return found;
}

std::vector<FlowDirection*> DirectionTable::fitting_candidates(const FlowDirection& dir,
                                                               const Packet& answer) const {
  // Those with the same UDP source port come first.
  for (const std::int32_t udp_port : {std::int32_t{dir.udp_port}, any_port}) {
    const Position max_distance =
        answer.kind() == PacketKind::nak || udp_port != any_port ? max_pairing_distance : 0;
    std::vector<FlowDirection*> found = candidates_near(dir, udp_port, answer.psn);
    std::erase_if(found, [&](const FlowDirection* one) {
      return one->transfer.distance_to(answer.psn) > max_distance;
    });
    if (!found.empty()) return found;
  }
  return {};
}

void DirectionTable::pair(FlowDirection& dir, const Packet& answer, const Hindsight& hindsight) {
  // If many attempts fail, the requests are probably not in the capture, so back off exponentially.
  ++dir.pairing_attempts;
  if (dir.pairing_attempts > 256 && !std::has_single_bit(dir.pairing_attempts)) return;
  std::vector<FlowDirection*> fitting = fitting_candidates(dir, answer);
  if (fitting.empty()) return;
  FlowDirection* chosen =
      std::ranges::min(fitting, {}, [&](FlowDirection* one) { return rank_of(*one, answer); });

  // A candidate that has requested the PSN is a rival. One that only comes near it counts for a
  // NAK, or if there is no rival.
  const std::size_t near = std::erase_if(
      fitting, [&](const FlowDirection* one) { return one->transfer.distance_to(answer.psn) > 0; });
  const bool near_counts = fitting.empty() || answer.kind() == PacketKind::nak;
  // The last of several QPs that look alike is a guess too, though no other is left.
  bool is_certain = fitting.size() + (near_counts ? near : 0) == 1 && !chosen->had_rival;
  if (hindsight.answers_qp && (hindsight.pairing_is_certain || !is_certain)) {
    const auto hinted = current_.find(key_of(dir.destination, dir.source, *hindsight.answers_qp));
    const bool is_candidate = hinted != current_.end() && hinted->second->first_request;
    if (is_candidate && hinted->second->transfer.distance_to(answer.psn) <= max_pairing_distance) {
      is_certain = hindsight.pairing_is_certain;
      chosen = hinted->second;
    } else if (hindsight.pairing_is_certain && (hinted == current_.end() || is_candidate) &&
               dir.pairing_attempts < 16) {
      // The requests that this answer belongs to are still to come.
      return;
    }
  }
  for (FlowDirection* const rival : fitting) rival->had_rival = rival->had_rival || !is_certain;
  join(dir, *chosen, is_certain ? Pairing::psn : Pairing::guess);
}

}  // namespace rocelab::analysis
