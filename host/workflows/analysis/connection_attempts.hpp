#pragma once

#include <set>

#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Follows the connection manager's handshakes, and reports those that are rejected or never
/// answered.
class ConnectionAttempts {
 public:
  /// Takes a datagram to QP 1. It needs only the message's first 36 bytes.
  void add(const Dissection& frame, const FrameTime& now);
  /// `has_other_traffic` says whether the capture has RoCEv2 packets besides these.
  void report(Analysis& analysis, bool has_other_traffic);

 private:
  /// The messages of one kind in a handshake. Mirrored duplicates are not counted.
  struct Messages {
    std::uint64_t count = 0;
    FrameTime first;
    FrameTime last;

    void add(const FrameTime& now);
  };
  struct Attempt {
    IpAddress server;
    /// The listener's port, if the request is RDMA CM's.
    std::optional<std::uint16_t> port;
    Messages requests;
    Messages replies;
    bool is_rejected = false;
    /// Whether the server has said that its answer will take longer.
    bool is_deferred = false;
  };
  /// A client's address and its communication ID.
  using Client = std::pair<IpAddress, std::uint32_t>;

  void note_rejection(const Dissection& frame, Octets body, const FrameTime& now);
  /// Adds the attempts that got no answer to `failed`, each with its client. Returns how many more
  /// are open.
  std::uint64_t find_failed(std::vector<std::pair<IpAddress, Attempt>>& failed) const;
  static std::string describe_failure(const IpAddress& client, const Attempt& attempt);

  /// The handshakes that have not been completed.
  std::map<Client, Attempt> attempts_;
  /// The clients and servers that have completed one.
  std::set<std::pair<IpAddress, IpAddress>> connected_;
  /// One finding for each rejecting host, rejected host and reason.
  std::map<std::tuple<IpAddress, IpAddress, std::uint16_t>, Finding> rejections_;
};

}  // namespace rocelab::analysis
