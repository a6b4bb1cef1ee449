#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "port/qp_table.hpp"
#include "traits/personality.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// perftest's default, for which `sender.ack_timeout` is stated.
inline constexpr unsigned standard_timeout_code = 14;

/// The sending half of QPs. The Port's reflexes move the window, and rewind a SEND or a WRITE on a
/// NAK. This keeps the timeouts, the retries, the waits after RNR NAKs, the recovery of READs and
/// atomics, and the rate.
class Requester {
 public:
  struct Status {
    /// All that was posted is through.
    bool complete = false;
    /// Why the QP gave up, if it did.
    std::optional<std::string> failure;
    std::uint64_t timeouts = 0;
  };

  /// Throws RunError if the Port cannot be as quick as the personality. `lag` says how much later
  /// than their records frames may really have left; a timeout waits that much longer.
  Requester(Port& port, const Personality& personality, Jitter jitter = {},
            std::function<Duration()> lag = {});
  ~Requester();

  /// Sends a train until it is acknowledged or the QP fails. A later train on the QP waits for
  /// that, and takes the PSNs that follow. Each step of `timeout_code` doubles the timeout, and 0
  /// means none.
  void post(Train train, unsigned timeout_code);

  /// Stops sending at `at`, whatever is left.
  void cancel(Qpn qp, Time at);
  /// Stops sending, and forgets the QP.
  void remove(Qpn qp);

  /// Of any QP; one with nothing posted is not complete.
  const Status& status(Qpn qp) const;
  /// How many QPs are still sending.
  std::size_t active() const { return active_; }

  /// Hears each response to a READ or an atomic once, and in order.
  [[nodiscard]] Subscription on_response(std::function<void(const Record&)> listener) {
    return responses_.add(std::move(listener));
  }

 private:
  class Qp;

  void on_record(const Record& record, const Packet& packet, Qp& qp);
  /// Unless it is work conserving, holds each traffic class to its share.
  void share_line(Time at);
  void stall_unharmed(Time from);

  Port& port_;
  Personality personality_;
  Jitter jitter_;
  std::function<Duration()> lag_;
  std::optional<Duration> read_gap_reaction_;
  std::unique_ptr<QpTable<Qp>> qps_;
  /// The same QPs, oldest first.
  std::vector<Qp*> roll_;
  std::size_t active_ = 0;
  /// Of those that are active, how many wait for a response that they have asked for again.
  std::size_t recovering_ = 0;
  Listeners<const Record&> responses_;
  Subscription records_;
};

}  // namespace rocelab
