#include "common/error.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "probing/capacity_search.hpp"
#include "probing/receiver_link.hpp"
#include "probing/validity.hpp"

namespace rocelab {
namespace {

/// Rounds a length down so that its last packet is full at any MTU, unless that leaves nothing.
Bytes in_whole_packets(Bytes length) {
  constexpr std::uint64_t largest_mtu = 4096;
  return length.count < largest_mtu ? length : Bytes{length.count / largest_mtu * largest_mtu};
}

/// Sends one long READ, and short ones right behind it. Responses leave in order, so all of them
/// are outstanding until the long one has been served.
class ReadTrials {
 public:
  ReadTrials(Rig& rig, std::uint32_t max_depth) : rig_(rig), max_depth_(max_depth) {
    // A receiver at the lowest drain_rate takes in 129 requests in some 100 us.
    constexpr Duration hold_time = 160us;
    // Through an operating system, more responses than this could overflow the tester's socket.
    constexpr std::uint64_t most_bytes_through_os = 256U << 10;
    const Capabilities& bench = rig.capabilities();
    const Rate rate = rig.port(0).rate();
    const std::uint64_t bytes =
        rate.bits_per_second / 8 / static_cast<std::uint64_t>(1s / hold_time);
    long_read_ = {std::min({bytes, bench.largest_message.count,
                            bench.precise_timestamps ? bytes : most_bytes_through_os})};
    long_read_ = in_whole_packets(long_read_);
  }

  /// Sends `reads` READs on a fresh QP, since one too many may be fatal to it. Returns how many the
  /// receiver accepted.
  std::uint32_t offer(std::uint32_t reads) {
    std::optional<ReceiverLink> link;
    ReceiverLink& reading = open(link);
    const std::optional<std::uint32_t> accepted = send_reads(reading, reads);
    reading.finish();
    require_punctual_core(rig_);
    if (accepted) return *accepted;
    // This throws Wedged if the receiver ignores WRITEs too.
    link.reset();
    link.emplace(rig_, Workload{}).warm_up();
    throw OutOfReach("the receiver acknowledges WRITEs, but does not answer a READ");
  }

  /// The most READs that were seen to be accepted while the long one was still being served.
  std::uint32_t most_at_once() const { return most_at_once_; }
  const std::vector<Evidence>& evidence() const { return evidence_; }

 private:
  /// Opens a QP for READs, and makes the long READ shorter if the receiver declines it.
  ReceiverLink& open(std::optional<ReceiverLink>& link) {
    constexpr Bytes shortest{4096};
    while (true) {
      try {
        return link.emplace(
            rig_, Workload{.verb = Verb::read, .message_size = long_read_, .depth = max_depth_});
      } catch (const Unreachable&) {
        if (long_read_ <= shortest) throw;
        long_read_ = std::max(shortest, in_whole_packets({long_read_.count / 4}));
      }
    }
  }

  /// Returns nothing if the receiver neither served nor refused any READ.
  std::optional<std::uint32_t> send_reads(ReceiverLink& link, std::uint32_t reads) {
    link.idle();
    // The link's trains have the verb of its workload.
    std::vector<Train> trains{link.writes()};
    trains.front().message_size = long_read_;
    // The PSN of the long READ's last response. Each short READ takes one more.
    const Psn long_end = link.next_psn() + (packets_in(long_read_, link.connection(0).mtu) - 1);
    if (reads > 1) {
      Train short_reads = link.writes(0, reads - 1);
      short_reads.first_psn = long_end + 1;
      // An engine may reorder two trains that start almost together.
      short_reads.start = trains.front().start + std::max<Duration>(50ns, link.shortest_gap());
      trains.push_back(short_reads);
    }
    link.send(trains);

    const std::vector<TracedPacket>& answers = link.trace().all(Direction::received);
    const auto is_complete = [&] {
      return !answers.empty() && answers.back().packet.kind() == PacketKind::response &&
             answers.back().packet.psn == long_end + (reads - 1);
    };
    for (std::size_t seen = 0; !rig_.await(is_complete, answer_timeout);) {
      if (std::exchange(seen, answers.size()) == answers.size()) break;
    }
    if (answers.empty()) return {};
    return count_accepted(link, long_end, reads);
  }

  /// A NAK names the first READ that was refused. Without one, the responses stop before it.
  std::uint32_t count_accepted(ReceiverLink& link, Psn long_end, std::uint32_t reads) {
    const std::vector<TracedPacket>& requests = link.trace().all(Direction::sent);
    const std::vector<TracedPacket>& answers = link.trace().all(Direction::received);
    std::int32_t served = 0;
    const TracedPacket* nak = nullptr;
    Time long_read_done = end_of_time;
    for (const TracedPacket& answer : answers) {
      if (answer.packet.kind() == PacketKind::nak && nak == nullptr) nak = &answer;
      if (answer.packet.kind() != PacketKind::response) continue;
      served = std::max(served, answer.packet.psn.distance_from(long_end) + 1);
      if (answer.packet.psn == long_end) long_read_done = answer.first_bit;
    }
    const auto accepted = static_cast<std::uint32_t>(
        nak != nullptr ? std::clamp(nak->packet.psn.distance_from(long_end), 0,
                                    static_cast<std::int32_t>(reads) - 1)
                       : std::min(served, static_cast<std::int32_t>(reads)));

    const Lag lag = rig_.lag();
    const Duration round_trip = 2 * rig_.cable_delay() + lag.sending + lag.receiving;
    const auto in_time = std::ranges::count_if(requests, [&](const TracedPacket& request) {
      return request.last_bit + round_trip < long_read_done;
    });
    if (accepted == reads)
      most_at_once_ = std::max({most_at_once_, static_cast<std::uint32_t>(in_time), 1U});
    if (accepted < reads || evidence_.empty())
      evidence_ = {evidence_of(requests.back()),
                   evidence_of(nak != nullptr ? *nak : answers.back())};
    return accepted;
  }

  Rig& rig_;
  std::uint32_t max_depth_;
  Bytes long_read_;
  std::uint32_t most_at_once_ = 0;
  std::vector<Evidence> evidence_;
};

}  // namespace

/// Searches for the most READs that the receiver serves when they all come at once.
Fingerprint measure_read_depth(Rig& receiver) {
  constexpr Trait trait = trait::receiver_read_depth;
  const auto max_depth =
      static_cast<std::uint32_t>(std::get<Count>(declaration(trait).range.high).number);
  ReadTrials trials(receiver, max_depth);
  const std::uint32_t depth = search_capacity(
      max_depth + 1, max_depth + 1, [&](std::uint32_t reads) { return trials.offer(reads); });
  if (depth == 0) throw OutOfReach("the receiver does not complete even a single READ");
  // If the long READ ended before the last request arrived, fewer were outstanding than were
  // served.
  if (trials.most_at_once() < depth)
    return {{trait, Measurement::at_least(Count{trials.most_at_once()}, trials.evidence())}};
  const Value value = depth > max_depth ? Value(Beyond{}) : Value(Count{depth});
  return {{trait, Measurement::exactly(value, trials.evidence())}};
}

}  // namespace rocelab
