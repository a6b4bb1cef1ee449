#include "workflows/analysis/alignment/hop_recorder.hpp"

#include <numeric>

#include <fmt/core.h>

namespace rocelab::analysis {
namespace {

/// The lag of the same sniffer in the opposite direction, if it is clear which tap that is. A
/// clock's offset adds to both lags, whereas the packets' travel adds to one and takes from the
/// other.
std::optional<Stamp> reverse_lag_of(const Path& path, const Tap& tap) {
  const auto is_same_place = [&](const Tap& other) {
    return other.sniffer == tap.sniffer && other.file == tap.file;
  };
  if (path.reverse == nullptr || std::ranges::count_if(path.taps, is_same_place) != 1) return {};
  const std::vector<Tap>& back = path.reverse->taps;
  const auto same = std::ranges::find_if(back, is_same_place);
  if (same == back.end() || same->shares_packets_with == 0) return {};
  return same->lag;
}

/// One tap's file may have been anonymised, which leaves none of its ICRCs right.
bool is_corrupt(const Sighting& copy) {
  return copy.frame.icrc == Dissection::Icrc::bad && copy.path->taps[copy.tap].has_good_icrc;
}

Duration clamped(Stamp time) { return std::clamp<Stamp>(time, 0ns, 24h); }

}  // namespace

/// A name has only the parts in which the path's taps differ.
std::string HopRecorder::name_of(const Path& path, const Tap& tap) const {
  const auto differs = [&](auto Tap::* field, bool within_sniffer) {
    return std::ranges::any_of(path.taps, [&](const Tap& other) {
      return other.*field != tap.*field &&
             (!within_sniffer || (other.sniffer == tap.sniffer && other.file == tap.file));
    });
  };
  Words parts;
  if (differs(&Tap::file, false) && tap.file < file_names_.size())
    parts.push_back(file_names_[tap.file]);
  if (differs(&Tap::interface_index, false))
    parts.push_back(fmt::format("interface {}", tap.interface_index));
  if (differs(&Tap::erspan_session, false) && tap.erspan_session)
    parts.push_back(fmt::format("ERSPAN session {}", *tap.erspan_session));
  if (differs(&Tap::vlan, true))
    parts.push_back(tap.vlan ? fmt::format("VLAN {}", *tap.vlan) : "no VLAN");
  if (differs(&Tap::ttl, !parts.empty())) parts.push_back(fmt::format("TTL {}", tap.ttl));
  if (differs(&Tap::copy, true)) parts.push_back(fmt::format("copy {}", tap.copy + 1));
  return parts.empty() ? fmt::format("tap {}", &tap - path.taps.data() + 1) : join(parts, ", ");
}

HopIndex HopRecorder::hop_between(const Path& path, std::size_t from, std::size_t to) {
  const auto [entry, is_new] =
      indices_.try_emplace({&path, from, to}, static_cast<HopIndex>(hops_.size()));
  if (is_new) {
    hops_.push_back({path.source, path.destination, name_of(path, path.taps[from]),
                     name_of(path, path.taps[to])});
    states_.emplace_back();
  }
  return entry->second;
}

void HopRecorder::order_taps(const Path& path, Stamp resolution) {
  const std::vector<Tap>& taps = path.taps;
  if (taps.size() < 2) return;
  const bool sees_both_ways = std::ranges::all_of(
      taps, [&](const Tap& tap) { return reverse_lag_of(path, tap).has_value(); });
  // With both directions, this is the round trip from some point of the path to the tap.
  const auto distance_of = [&](std::size_t tap) {
    return taps[tap].lag - (sees_both_ways ? reverse_lag_of(path, taps[tap]).value_or(0ns) : 0ns);
  };
  Layout& layout = layouts_[&path] = {};
  layout.taps.resize(taps.size());
  std::iota(layout.taps.begin(), layout.taps.end(), 0);
  std::ranges::stable_sort(layout.taps, {}, [&](std::size_t tap) {
    return std::pair{-int{taps[tap].ttl}, distance_of(tap)};
  });
  for (auto to = layout.taps.begin(); to != layout.taps.end(); ++to) {
    const auto from = std::find_if(
        std::reverse_iterator(to), layout.taps.rend(),
        [&](std::size_t tap) { return (taps[*to].shares_packets_with >> tap & 1) != 0; });
    if (from == layout.taps.rend()) continue;
    const Stamp distance = distance_of(*to) - distance_of(*from);
    const bool order_is_certain =
        taps[*from].ttl != taps[*to].ttl || (sees_both_ways && distance >= resolution);
    const Link& link = layout.links.emplace_back(
        Link{*from, *to, hop_between(path, *from, *to), order_is_certain});
    if (sees_both_ways) hops_[link.hop].round_trip = clamped(distance);
  }
  for (const Tap& tap : path.reverse != nullptr ? path.reverse->taps : std::vector<Tap>())
    layout.last_answer = std::max(layout.last_answer, tap.last_stamp - tap.lag);
}

void HopRecorder::merge_copies(Window& window, SightingIndex leader) {
  Sighting& packet = window[leader];
  if (packet.path == nullptr || packet.path->taps.size() < 2) return;
  const std::vector<Tap>& taps = packet.path->taps;
  const Layout& layout = layouts_[packet.path];
  CopiesByTap seen{};
  for (SightingIndex index = leader; seen.at(window[index].tap) == nullptr;
       index = window[index].next_copy)
    seen.at(window[index].tap) = &window[index];

  bool overtaking_is_counted = !packet.hindsight.overtaken;
  for (const Link& link : layout.links) {
    if (seen.at(link.from) == nullptr || seen.at(link.to) == nullptr) continue;
    compare(*seen.at(link.from), *seen.at(link.to), link);
    if (!std::exchange(overtaking_is_counted, true)) ++hops_[link.hop].reordered;
  }
  const std::optional<HopIndex> vanished_in = find_vanishing(packet, seen, layout);
  if (vanished_in) ++hops_[*vanished_in].missing;
  packet.hindsight.vanished_in = vanished_in;

  std::optional<std::uint8_t> traffic_class;
  bool is_any_corrupt = false;
  for (const std::size_t tap : layout.taps) {
    if (seen.at(tap) == nullptr) continue;
    const Packet& copy = seen.at(tap)->frame.packet;
    traffic_class =
        traffic_class.value_or(copy.traffic_class) | (copy.is_marked() ? ecn::congested : 0);
    is_any_corrupt = is_any_corrupt || is_corrupt(*seen.at(tap));
  }
  packet.frame.packet.traffic_class = traffic_class.value_or(0);
  if (packet.frame.icrc == Dissection::Icrc::bad && std::ranges::any_of(taps, &Tap::has_good_icrc))
    packet.frame.icrc = Dissection::Icrc::unchecked;
  if (is_any_corrupt) packet.frame.icrc = Dissection::Icrc::bad;
}

std::optional<HopIndex> HopRecorder::find_vanishing(const Sighting& packet, const CopiesByTap& seen,
                                                    const Layout& layout) {
  const std::vector<Tap>& taps = packet.path->taps;
  const auto is_intact = [&](std::size_t tap) {
    return seen.at(tap) != nullptr && !is_corrupt(*seen.at(tap));
  };
  // A tap whose frames end while answers still come has stopped capturing. The path has not died.
  const Stamp time = packet.stamp - taps[packet.tap].lag;
  const auto was_capturing = [&](const Tap& tap) {
    constexpr Stamp slack = 100us;
    const Stamp end = tap.last_stamp - tap.lag;
    return time + slack >= tap.first_stamp - tap.lag &&
           (time <= end || layout.last_answer <= end + slack);
  };
  const auto is_lost = [&](std::size_t from, std::size_t to) {
    return is_intact(from) && !is_intact(to) && was_capturing(taps[to]);
  };

  std::optional<HopIndex> hop;
  for (const Link& link : layout.links) {
    // Of copies that only their times tell apart, it is a guess which one is missing.
    if (taps[link.from].capture_point == taps[link.to].capture_point &&
        taps[link.from].file == taps[link.to].file)
      continue;
    if (is_intact(link.to) && link.order_is_certain) hop.reset();
    if (!hop &&
        (is_lost(link.from, link.to) || (!link.order_is_certain && is_lost(link.to, link.from))))
      hop = link.hop;
  }
  return hop;
}

void HopRecorder::compare(const Sighting& before, const Sighting& after, const Link& link) {
  Hop& hop = hops_[link.hop];
  const Packet& sent = before.frame.packet;
  const Packet& received = after.frame.packet;
  const auto note = [&](Hop::Rewrite& rewrite) {
    if (rewrite.packets++ > 0) return;
    rewrite.traffic_classes = {sent.traffic_class, received.traffic_class};
    rewrite.frames = {before.number, after.number};
  };
  const auto is_ecn_capable = [](const Packet& packet) {
    return (packet.traffic_class & ecn::congested) != 0;
  };
  if (sent.traffic_class >> 2 != received.traffic_class >> 2) note(hop.dscp_rewritten);
  // Where the order of the taps is a guess, a mark that seems to vanish was rather made the other
  // way.
  const bool loses_mark = sent.is_marked() && !received.is_marked();
  if ((is_ecn_capable(sent) && !is_ecn_capable(received)) ||
      (link.order_is_certain ? loses_mark : !is_ecn_capable(sent) && is_ecn_capable(received))) {
    note(hop.ecn_cleared);
  } else if (sent.is_marked() != received.is_marked()) {
    ++hop.marked;
    states_[link.hop].marks_backwards += sent.is_marked() ? 1 : 0;
  }

  // Two clocks that are each within 50 ppm may drift apart by this share of the time.
  constexpr double max_drift = 1e-4;
  HopState& range = states_[link.hop];
  const decltype(range.floor) lag = after.stamp - before.stamp;
  const auto drift = max_drift * std::chrono::abs(before.stamp - range.last_stamp);
  const bool is_first = hop.packets++ == 0;
  range.last_stamp = before.stamp;
  range.floor = is_first ? lag : std::min(lag, range.floor + drift);
  range.ceiling = is_first ? lag : std::max(lag, range.ceiling - drift);
  hop.delay_spread =
      std::max(hop.delay_spread, clamped(std::chrono::round<Stamp>(std::min<decltype(range.floor)>(
                                     range.ceiling - range.floor, 24h))));
}

std::vector<Hop> HopRecorder::finish() {
  for (HopIndex index = 0; index < hops_.size(); ++index) {
    Hop& hop = hops_[index];
    // Where the order of the taps was a guess, the marks show it.
    if (hop.marked == 0 || states_[index].marks_backwards < hop.marked) continue;
    std::swap(hop.from, hop.to);
    std::ranges::reverse(hop.dscp_rewritten.traffic_classes);
  }
  return std::move(hops_);
}

}  // namespace rocelab::analysis
