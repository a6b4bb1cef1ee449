#include "workflows/diagnosis/divergence.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "wire/pause.hpp"

namespace rocelab {
namespace {

/// A frame that shows trouble, such as a NAK.
struct Sign {
  std::size_t index = 0;
  /// How many new payload packets came before it.
  std::size_t progress = 0;
};

/// What a recording says of its run's progress.
struct Course {
  /// The index of each frame that carries payload for the first time.
  std::vector<std::size_t> new_packets;
  /// The signs of each kind, by a phrase that names one.
  std::map<std::string, std::vector<Sign>> signs;
};

std::optional<std::string> sign_in(const TappedRun::Entry& entry) {
  if (!entry.parsed) {
    const std::optional<Pause> pause = parse_pause(entry.bytes);
    const bool pauses = pause && std::ranges::any_of(pause->quanta, std::identity());
    return pauses ? std::optional<std::string>("a PFC pause") : std::nullopt;
  }
  const Packet& packet = entry.parsed->packet;
  if (!entry.parsed->icrc_ok) return "a packet with a bad ICRC";
  if (packet.is_cnp()) return "a CNP";
  if (packet.is_sequence_nak()) return "a sequence NAK";
  if (packet.kind() == PacketKind::nak)
    return packet.aeth.is_rnr_nak() ? "an RNR NAK" : "a fatal NAK";
  if (packet.is_marked()) return "a packet with an ECN mark";
  return {};
}

Course course_of(const TappedRun& recording) {
  Course course;
  // The next new PSN in each direction of each connection.
  std::map<std::tuple<IpAddress, IpAddress, Qpn, PacketKind>, Psn> next_psns;
  for (std::size_t index = 0; index < recording.frames().size(); ++index) {
    const TappedRun::Entry& entry = recording.frames()[index];
    const auto note = [&](const std::string& sign) {
      course.signs[sign].push_back({index, course.new_packets.size()});
    };
    if (const std::optional<std::string> sign = sign_in(entry)) note(*sign);
    if (!entry.parsed || !entry.parsed->icrc_ok) continue;
    const auto& [route, packet, icrc_ok] = *entry.parsed;
    if (!packet.is_data() && packet.kind() != PacketKind::response) continue;
    Psn& next =
        next_psns
            .try_emplace({route.source, route.destination, packet.destination_qp, packet.kind()},
                         packet.psn)
            .first->second;
    const std::int32_t ahead = packet.psn.distance_from(next);
    if (ahead < 0) {
      note("a retransmitted or late packet");
      continue;
    }
    if (ahead > 0) note("a packet that follows a gap in the PSNs");
    next = packet.psn + 1;
    course.new_packets.push_back(index);
  }
  return course;
}

class RunComparison {
 public:
  RunComparison(const TappedRun& faulty, const TappedRun& sound)
      : faulty_(faulty), sound_(sound), ill_(course_of(faulty)), well_(course_of(sound)) {}

  /// The first sign of a kind that the faulty run has far more of, by that point of its progress.
  std::optional<Divergence> first_surplus_sign() const {
    std::optional<Divergence> first;
    for (const auto& [name, signs] : ill_.signs) {
      const auto found = well_.signs.find(name);
      const std::span<const Sign> usual =
          found == well_.signs.end() ? std::span<const Sign>() : found->second;
      if (!usual.empty() && signs.size() <= 2 * usual.size() + 2) continue;
      for (std::size_t count = 1; count <= signs.size(); ++count) {
        const Sign& sign = signs[count - 1];
        // The same event may come a few packets later in the other run.
        const std::size_t reach = sign.progress + sign.progress / 8 + 8;
        const auto so_far = static_cast<std::size_t>(
            std::ranges::upper_bound(usual, reach, {}, &Sign::progress) - usual.begin());
        if (count <= 2 * so_far) continue;
        if (!first || sign.index + 1 < first->frame) {
          first = at(sign.index,
                     fmt::format("It is {}{}. The run has {} of those, and the sound run has {}.",
                                 name, psn_text(sign.index), signs.size(), usual.size()));
        }
        break;
      }
    }
    return first;
  }

  /// The first stall that makes up a real part of the delay. Without one, the first packet at which
  /// a steadily slower run has fallen behind.
  std::optional<Divergence> first_delay(Duration least_stall) const {
    const std::size_t count = std::min(ill_.new_packets.size(), well_.new_packets.size());
    if (count == 0) return {};
    const Duration total_lag = ill_time(count - 1) - well_time(count - 1);
    const bool is_slower = total_lag > std::max(least_stall, well_time(count - 1) / 8);
    const Duration long_stall = std::max(least_stall, total_lag / 200);
    for (std::size_t packet = 1; is_slower && packet < count; ++packet) {
      const Duration gap = ill_time(packet) - ill_time(packet - 1);
      const Duration usual = well_time(packet) - well_time(packet - 1);
      const Duration lag = ill_time(packet) - well_time(packet);
      if (gap < 4 * usual || std::min(gap - usual, lag) < long_stall) continue;
      return at(ill_.new_packets[packet],
                fmt::format("It is the next new packet{}, and comes {} after the one before. In "
                            "the sound run that takes {}.",
                            psn_text(ill_.new_packets[packet]), to_text(gap), to_text(usual)));
    }
    for (std::size_t packet = 1; is_slower && packet < count; ++packet) {
      if (ill_time(packet) - well_time(packet) < long_stall) continue;
      const auto later = static_cast<std::int64_t>(std::max<std::size_t>(count - packet, 1));
      return at(ill_.new_packets[packet],
                fmt::format("From this packet on{}, new packets come every {} on average. In the "
                            "sound run they come every {}.",
                            psn_text(ill_.new_packets[packet]),
                            to_text((ill_time(count - 1) - ill_time(packet - 1)) / later),
                            to_text((well_time(count - 1) - well_time(packet - 1)) / later)));
    }
    if (10 * count > 9 * well_.new_packets.size()) return {};
    return at(ill_.new_packets.back(),
              fmt::format("It is the last new packet{}, of {}. The sound run has {}.",
                          psn_text(ill_.new_packets.back()), count, well_.new_packets.size()));
  }

 private:
  /// The time of a new packet, from the first.
  static Duration time_of(const TappedRun& run, const Course& course, std::size_t packet) {
    return run.frames()[course.new_packets[packet]].time - run.frames()[course.new_packets[0]].time;
  }
  Duration ill_time(std::size_t packet) const { return time_of(faulty_, ill_, packet); }
  Duration well_time(std::size_t packet) const { return time_of(sound_, well_, packet); }

  std::string psn_text(std::size_t index) const {
    const std::optional<ParsedFrame>& frame = faulty_.frames()[index].parsed;
    if (!frame) return "";
    const std::string source = to_text(frame->route.source);
    return frame->packet.is_cnp()
               ? fmt::format(" (from {})", source)
               : fmt::format(" (PSN {} from {})", frame->packet.psn.value(), source);
  }

  Divergence at(std::size_t index, std::string description) const {
    return {index + 1, faulty_.frames()[index].time - faulty_.frames().front().time,
            std::move(description)};
  }

  const TappedRun& faulty_;
  const TappedRun& sound_;
  Course ill_;
  Course well_;
};

}  // namespace

void TappedRun::add(Time first_bit, Octets frame) {
  constexpr std::size_t most_frames = 500'000;
  constexpr std::size_t most_whole_bytes = 64U << 20;
  constexpr std::size_t header_bytes = 128;
  if (frames_.size() == most_frames) return;
  bytes_ += frame.size();
  const Octets kept =
      bytes_ > most_whole_bytes ? frame.first(std::min(frame.size(), header_bytes)) : frame;
  frames_.push_back({first_bit, Frame(kept.begin(), kept.end()), frame.size(), parse_frame(frame)});
}

std::optional<Divergence> first_divergence(const TappedRun& faulty, const TappedRun& sound,
                                           Duration least_stall) {
  const RunComparison comparison(faulty, sound);
  std::optional<Divergence> sign = comparison.first_surplus_sign();
  std::optional<Divergence> delay = comparison.first_delay(least_stall);
  return !sign || (delay && delay->frame < sign->frame) ? delay : sign;
}

}  // namespace rocelab
