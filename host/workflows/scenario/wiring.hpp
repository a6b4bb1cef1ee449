#pragma once

#include <unordered_map>

#include "workflows/scenario/plan.hpp"

namespace rocelab {

/// The two ends of one of the run's connections.
struct QpPair {
  const Stream* stream = nullptr;
  QpKey sender;
  QpKey receiver;
};

/// A packet record, with the QP and the direction that it belongs to.
struct Observation {
  const Record& record;
  /// The tester's port that made the record. Null if a simulated host made it.
  Port* port = nullptr;
  /// The run-wide QP number. Empty if the packet does not belong to the run.
  std::optional<std::size_t> qp;
  /// Whether the packet travels from the sender to the receiver.
  bool forward = false;
  /// Whether the record counts as seen at the sender's port, and at the receiver's. Real hosts make
  /// no records, so the tester's stand in for theirs. When the tester is the sender, its records
  /// also stand in for the receiver's.
  bool sender_view = true;
  bool receiver_view = true;

  /// Whether the packet was, or will be, delivered intact. A delayed frame counts now, since
  /// forwarding it makes no second record.
  bool passed() const {
    return record.forwarded ? !record.dropped && !record.corrupted : record.got_through();
  }
};

/// Hides the tester's role from the rest of a run. It turns the records of all ports and simulated
/// hosts into Observations, and tells events where to install their rules.
class Wiring {
 public:
  /// The port and path where a rule can act on one direction of a QP, and the QP number to match
  /// there.
  struct RuleSite {
    Port* port;
    Path path;
    Qpn qp;
  };

  Wiring(Rig& rig, const Plan& plan, std::vector<QpPair> qp_pairs,
         std::function<void(const Observation&)> listener);

  const std::vector<QpPair>& qp_pairs() const { return qp_pairs_; }
  RuleSite rule_site(std::size_t qp, bool forward) const;
  /// The headers with which an injected frame appears to come from one end of a QP.
  Connection headers_for(std::size_t qp, bool forward) const;

 private:
  /// The run-wide number of the QP that has this QPN at that end of its connection.
  std::optional<std::size_t> find(Role end, Qpn qp) const;
  /// `seat` is that of the host whose record it is, or empty for the tester.
  Observation observe_at_end(Role end, std::optional<std::size_t> seat, const Record& record) const;
  /// Listens to the ports at which the tester forwards frames.
  void watch_line(Line line);
  /// `forward` is the direction of the frames that enter `port`. Empty if both directions do.
  void observe_in_line(Port& port, std::optional<bool> forward, const Record& record) const;

  Rig& rig_;
  Play play_;
  std::vector<QpPair> qp_pairs_;
  std::function<void(const Observation&)> listener_;
  /// Indices into `qp_pairs_`, keyed by the QPN at the sender and at the receiver.
  std::unordered_map<Qpn, std::size_t> by_sender_;
  std::unordered_map<Qpn, std::size_t> by_receiver_;
  /// The same for the QPs of each seat, since two hosts may use the same QPN.
  std::vector<std::unordered_map<Qpn, std::size_t>> by_seat_;
  std::vector<Subscription> subscriptions_;
};

}  // namespace rocelab
