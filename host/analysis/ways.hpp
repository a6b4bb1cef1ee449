#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "analysis/doubles.hpp"
#include "analysis/feedback.hpp"
#include "analysis/intake.hpp"
#include "analysis/progress.hpp"
#include "analysis/transfer.hpp"

namespace rocelab::analysis {

struct Host {
  Clues clues;
  Intake intake;
  bool sends_cnps = false;
  Time last_sent;
};

/// One direction of a connection: all that has one source, destination and destination QP.
struct Way {
  Way(const IpAddress& from, const IpAddress& to, Qpn number, Host& from_host, Host& to_host)
      : source(from),
        destination(to),
        qp(number),
        source_host(&from_host),
        destination_host(&to_host),
        asked(from_host.clues, to_host.clues) {}

  IpAddress source;
  IpAddress destination;
  Qpn qp;
  Host* source_host;
  Host* destination_host;
  Way* opposite = nullptr;
  Pairing pairing = Pairing::none;
  /// Tells one exchange of these QPs from the next.
  std::optional<std::uint64_t> exchange;
  std::uint64_t tries_to_pair = 0;

  std::uint64_t frames = 0;
  Counts counts;
  Doubles doubles;
  std::uint16_t udp_port = 0;
  std::optional<std::uint16_t> vlan;
  /// Of its first packet that is no CNP.
  std::optional<std::uint8_t> traffic_class;
  Service service = Service::rc;

  /// Of the requests that go this way; and of the answers that do, for as long as it is unpaired.
  Transfer asked;
  std::unique_ptr<Transfer> orphan;
  Passings responses;
  Progress request_progress;
  Progress response_progress;
  Feedback feedback;
  /// Those that go this way, and so are about the opposite.
  Signals cnps;

  /// What its answers belong to.
  Transfer& answered();
};

/// All the ways of a capture, and which are each other's opposites.
class Ways {
 public:
  static constexpr std::size_t most = 200'000;

  /// Addresses have 4 or 16 octets. Throws InputError past the limit.
  Way& find(Octets source, Octets destination, Qpn qp);
  /// Ends a way and its opposite, whose QPs have been connected anew, and returns its successor.
  Way& renew(Way& way);

  /// By what two ends told each other.
  void pair(const End& one, const End& other, Pairing by, std::uint64_t exchange);
  /// By the PSN of an answer on an unpaired way.
  void pair(Way& way, const Packet& answer);

  std::deque<Way>& all() { return all_; }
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

  Way& look_up(Octets source, Octets destination, Qpn qp);
  static void join(Way& one, Way& other, Pairing by);

  std::deque<Way> all_;
  std::map<IpAddress, Host> hosts_;
  std::unordered_map<Key, Way*, Hash> current_;
  /// By the top bits of the hash. It spares most frames the map's division and its nodes.
  std::vector<std::pair<Key, Way*>> recent_{1 << 12};
  std::map<std::pair<IpAddress, IpAddress>, std::vector<Way*>> unpaired_;
};

}  // namespace rocelab::analysis
