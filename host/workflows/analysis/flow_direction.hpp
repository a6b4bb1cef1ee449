#pragma once

#include <bit>
#include <deque>
#include <memory>
#include <set>
#include <unordered_map>

#include "workflows/analysis/byte_progress.hpp"
#include "workflows/analysis/congestion_monitor.hpp"
#include "workflows/analysis/goodput_monitor.hpp"
#include "workflows/analysis/hindsight.hpp"
#include "workflows/analysis/mirror_deduplicator.hpp"
#include "workflows/analysis/transfer.hpp"

namespace rocelab::analysis {

/// The state that is kept for each IP address.
struct Host {
  TraitEvidence evidence;
  GoodputMonitor goodput;
  bool sends_cnps = false;
  /// When the host last sent a RoCE packet.
  Time last_sent;
};

/// One direction of a connection: all packets with the same source, destination and destination QP.
struct FlowDirection {
  IpAddress source;
  IpAddress destination;
  Qpn qp;
  Host* source_host;
  Host* destination_host;
  FlowDirection* opposite = nullptr;
  Pairing pairing = Pairing::none;
  /// Identifies the handshake that paired this direction, so that a reuse of the QP numbers is
  /// noticed.
  std::optional<std::uint64_t> handshake;
  std::uint64_t pairing_attempts = 0;
  /// The PSN and the frame of the first request, while the direction is a candidate for pairing.
  std::optional<std::pair<Psn, std::uint64_t>> first_request;
  /// Whether these requests also fitted an answer that was given to another direction by a guess.
  bool had_rival = false;

  std::uint64_t frames = 0;
  Counts counts;
  MirrorDeduplicator deduplicator;
  std::uint16_t udp_port = 0;
  std::optional<std::uint16_t> vlan;
  /// Taken from the first packet other than a CNP, as are the UDP port, the VLAN and the service.
  std::optional<std::uint8_t> traffic_class;
  Service service = Service::rc;
  /// Set while the only requests are FLUSH and ATOMIC WRITE.
  Dissection::Placement placement = Dissection::Placement::none;
  /// The capture point of the first packet.
  std::uint64_t capture_point = 0;
  /// The highest PSN and the latest MSN of this direction's answers, and how many answers have been
  /// older than one before them.
  std::optional<std::pair<Psn, std::uint32_t>> newest_answer;
  std::uint64_t stale_answers = 0;

  /// Follows the requests that travel in this direction.
  Transfer transfer{source_host->evidence, destination_host->evidence};
  /// Follows the ACKs and responses that travel in this direction, until its opposite is found.
  std::unique_ptr<Transfer> unpaired;
  PacketHistory responses;
  ByteProgress request_progress;
  ByteProgress response_progress;
  CongestionMonitor congestion;
  /// The CNPs that travel in this direction. They refer to the traffic of the opposite one.
  CongestionSignals cnps;

  /// The transfer that this direction's ACKs and responses belong to.
  Transfer& answered_transfer();
};

/// All the flow directions of a capture, and their pairing into connections.
class DirectionTable {
 public:
  static constexpr std::size_t max_size = 200'000;

  /// Finds or creates a direction. Addresses have 4 or 16 octets. Throws InputError if the table is
  /// full.
  FlowDirection& find(Octets source, Octets destination, Qpn qp);
  /// Retires a direction and its opposite because their QPs were reconnected. Returns the new
  /// direction.
  FlowDirection& renew(FlowDirection& dir);

  /// Pairs the two directions between the ends of a handshake.
  void pair(const End& one, const End& other, Pairing method, std::uint64_t handshake);
  /// Tries to pair a direction, by matching the PSN of its ACK or response with the requests of the
  /// unpaired directions that run the opposite way.
  void pair(FlowDirection& dir, const Packet& answer, const Hindsight& hindsight);
  /// Makes an unpaired direction a candidate for that, at its first request.
  void offer_for_pairing(FlowDirection& dir, Psn psn, std::uint64_t frame);
  /// Takes each request of such a candidate, with the most PSNs that it may occupy.
  void note_unpaired_request(const FlowDirection& dir, Psn psn, std::uint32_t psns) {
    if (!dir.first_request) return;
    max_unpaired_psns_ = std::max(
        max_unpaired_psns_, std::abs(psn.distance_from(dir.first_request->first)) + Position{psns});
  }

  std::deque<FlowDirection>& all() { return all_; }
  std::map<IpAddress, Host>& hosts() { return hosts_; }

 private:
  struct Key {
    std::array<std::uint64_t, 4> addresses{};
    std::uint32_t qp = 0;

    Key() = default;
    Key(Octets source, Octets destination, Qpn number);
    bool operator==(const Key& other) const;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  /// The unpaired directions with requests between two hosts, by UDP source port, then by falling
  /// first PSN, and then oldest first. Each is listed a second time, under `any_port`.
  struct Candidate {
    const Host* source = nullptr;
    const Host* destination = nullptr;
    std::int32_t udp_port = 0;
    std::int32_t negated_psn = 0;
    std::uint64_t frame = 0;
    FlowDirection* dir = nullptr;

    friend auto operator<=>(const Candidate&, const Candidate&) = default;
  };
  static constexpr std::int32_t any_port = -1;

  static Key key_of(const IpAddress& source, const IpAddress& destination, Qpn qp);
  static std::array<Candidate, 2> listings_of(FlowDirection& dir);
  void withdraw_from_pairing(FlowDirection& dir);
  /// The few candidates whose first PSNs are nearest to an answer's.
  std::vector<FlowDirection*> candidates_near(const FlowDirection& dir, std::int32_t udp_port,
                                              Psn psn) const;
  std::vector<FlowDirection*> fitting_candidates(const FlowDirection& dir,
                                                 const Packet& answer) const;
  std::pair<Key, FlowDirection*>& cache_slot(const Key& key) {
    return cache_[Hash()(key) >> (64 - std::countr_zero(cache_.size()))];
  }
  /// Like `find`, but without the cache.
  FlowDirection& look_up(Octets source, Octets destination, Qpn qp);
  void join(FlowDirection& one, FlowDirection& other, Pairing method);

  std::deque<FlowDirection> all_;
  std::map<IpAddress, Host> hosts_;
  /// The directions of `all_` that `renew` has not retired.
  std::unordered_map<Key, FlowDirection*, Hash> current_;
  /// A direct-mapped cache in front of `current_`, indexed by the top bits of the hash. Its size is
  /// a power of two that grows with the table. It saves most frames the cost of a map lookup.
  std::vector<std::pair<Key, FlowDirection*>> cache_{1 << 12};
  std::set<Candidate> candidates_;
  /// No candidate has requested a PSN that is further than this from its first.
  Position max_unpaired_psns_ = 0;
};

}  // namespace rocelab::analysis
