#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/qp_table.hpp"
#include "transport/behaviour.hpp"
#include "wire/jitter.hpp"
#include "wire/transport.hpp"

namespace rocelab {

/// The requester side of a Port's QPs. The engine's reflexes advance the send window, and
/// retransmit SENDs and WRITEs after a NAK. This class does the rest in host software: timeouts,
/// retry limits, RNR waits, selective repeat, the recovery of READs and atomics, and congestion
/// control.
class Requester {
 public:
  struct Status {
    /// Whether every posted train has completed.
    bool complete = false;
    /// If the QP failed, the reason.
    std::optional<std::string> failure;
    std::uint64_t timeouts = 0;
  };

  /// Throws RunError if the Port is too slow for a delay that the behaviour states. `lag` returns
  /// how much later than their timestamps frames may really have left, and extends each timeout.
  Requester(Port& port, const NicBehaviour& behaviour, Jitter jitter = {},
            std::function<Duration()> lag = {});
  ~Requester();

  /// Sends a train until it is acknowledged or the QP fails. Trains on one QP are sent one after
  /// another, with consecutive PSNs. NicBehaviour::plan_retries says what `timeout_code` means.
  void post(Train train, unsigned timeout_code);

  /// Stops sending at `at`, and discards the rest of the posted trains.
  void cancel(Qpn qp, Time at);
  /// Stops sending, and forgets the QP.
  void remove(Qpn qp);

  /// Returns a QP's status. A QP on which nothing was ever posted is not complete.
  const Status& status(Qpn qp) const;
  /// How many QPs are still sending.
  std::size_t active() const { return active_qps_; }

  /// Reports each response to a READ or an atomic, in order and without duplicates.
  [[nodiscard]] Subscription on_response(std::function<void(const Record&)> listener) {
    return responses_.add(std::move(listener));
  }

 private:
  class Qp;

  void on_record(const Record& record, const Packet& packet, Qp& qp);
  /// Recomputes each QP's rate limit with `NicBehaviour::share_line`.
  void share_line(Time at);
  /// Stalls the QPs that are not recovering, if `NicBehaviour::stall_for_recovery` says so.
  void stall_other_qps(Time from);

  Port& port_;
  NicBehaviour behaviour_;
  Jitter jitter_;
  std::function<Duration()> lag_;
  /// NicBehaviour::read_gap_reaction, as this Port's host can keep it.
  std::optional<Duration> read_gap_reaction_;
  std::unique_ptr<QpTable<Qp>> qps_;
  /// The same QPs, in order of creation.
  std::vector<Qp*> qps_in_order_;
  std::size_t active_qps_ = 0;
  /// The number of active QPs that are waiting for a response that they have requested again.
  std::size_t recovering_qps_ = 0;
  Listeners<const Record&> responses_;
  Subscription records_;
};

}  // namespace rocelab
