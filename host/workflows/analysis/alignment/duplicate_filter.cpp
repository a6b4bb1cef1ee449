#include "workflows/analysis/alignment/duplicate_filter.hpp"

namespace rocelab::analysis {
namespace {

bool is_repeatable(const Packet& packet) {
  return packet.opcode == Opcode::acknowledge || packet.is_cnp();
}

/// The sighting that the window's last one repeats, or null; and whether a NAK came back between
/// them.
std::pair<Sighting*, bool> find_original(Window& window) {
  constexpr std::size_t max_frames_back = 256;
  const Sighting& last = window.back();
  bool nak_came_between = false;
  for (std::size_t back = 2; back <= std::min(window.size(), max_frames_back); ++back) {
    Sighting& earlier = window[window.size() - back];
    const Stamp gap = last.stamp - earlier.stamp;
    if (gap > 1us || gap < 0ns) break;
    const bool is_same = earlier.identity == last.identity && earlier.path == last.path &&
                         earlier.frame.capture_point() == last.frame.capture_point() &&
                         earlier.frame.icrc == last.frame.icrc &&
                         earlier.frame.packet.traffic_class == last.frame.packet.traffic_class;
    // Each answer accounts for one duplicate at most.
    const bool is_taken =
        is_repeatable(last.frame.packet) && (earlier.had_duplicate || earlier.repeats_answer);
    if (is_same && !is_taken) return {&earlier, nak_came_between};
    nak_came_between = nak_came_between || (earlier.frame.packet.is_sequence_nak() &&
                                            gap >= 100ns && earlier.path == last.path->reverse);
  }
  return {nullptr, false};
}

}  // namespace

std::uint64_t identity_of(const Dissection& frame) {
  const Packet& packet = frame.packet;
  std::uint64_t hash = 0;
  for (const std::uint64_t word :
       {std::uint64_t{number_of(packet.destination_qp)} << 32 | packet.psn.value() << 8 |
            static_cast<unsigned>(packet.opcode),
        std::uint64_t{frame.ip_id} << 48 | std::uint64_t{packet.payload_bytes} << 32 |
            packet.aeth.msn << 8 | packet.aeth.syndrome,
        packet.reth.address ^ packet.atomic.address}) {
    hash = (hash ^ word) * 0x9e37'79b9'7f4a'7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

bool DuplicateFilter::ends_in_duplicate(Window& window) {
  Sighting& last = window.back();
  const Packet& packet = last.frame.packet;
  const bool is_answer = is_repeatable(packet);
  packets_ += is_answer ? 0 : 1;
  // Two NAKs in quick succession bring two retransmissions just as close. Unless the mirror repeats
  // many frames, those are left to the MirrorDeduplicator, which knows what each NAK asked for.
  const bool is_rare = 4 * duplicates_ < packets_;
  if (packet.is_sequence_nak() && naks_[1].first != last.identity)
    naks_ = {naks_[1], {last.identity, last.stamp}};
  if (is_rare && !is_answer && naks_[0].first != 0 && last.stamp - naks_[0].second < 100us)
    return false;

  const auto [original, nak_came_between] = find_original(window);
  // On a short cable, a design in an FPGA may answer a NAK within a microsecond.
  if (original == nullptr || (is_rare && nak_came_between && last.stamp - original->stamp > 500ns))
    return false;
  original->had_duplicate = true;
  last.repeats_answer = is_answer;
  duplicates_ += is_answer ? 0 : 1;
  return !is_answer;
}

std::size_t DuplicateFilter::remove_repeated_answers(Window& window) const {
  return duplicates_ == 0
             ? 0
             : std::erase_if(window, [](const Sighting& one) { return one.repeats_answer; });
}

}  // namespace rocelab::analysis
