#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "port/port.hpp"
#include "roles/acknowledged.hpp"
#include "traits/trait.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// perftest's default, for which `sender.ack_timeout` is stated.
inline constexpr unsigned standard_timeout_code = 14;

/// The sending half of reliable connections. The Port's reflexes move the window and rewind on a
/// NAK; this keeps the timeout and the retry count.
class Requester {
 public:
  struct Status {
    bool complete = false;
    /// Why the QP gave up, if it did.
    std::optional<std::string> failure;
    std::uint64_t timeouts = 0;
  };

  /// Throws RunError if the Port cannot be as quick as the personality. `lag` says how much later
  /// than their records frames may really have left; a timeout waits that much longer.
  Requester(Port& port, const Personality& personality, Jitter jitter = {},
            std::function<Duration()> lag = {});

  /// Sends a train until it is acknowledged or the QP fails. A QP takes one train.
  /// Each step of `timeout_code` doubles the timeout, and 0 means none.
  void post(Train train, unsigned timeout_code);

  /// Stops sending at `at`, whatever is left.
  void cancel(Qpn qp, Time at);
  /// Stops sending, and forgets the QP.
  void remove(Qpn qp);

  const Status& status(Qpn qp) const { return qps_.at(qp)->status; }
  /// How many QPs are still sending.
  std::size_t active() const { return active_; }

 private:
  struct Qp {
    Qp(Requester& owner, const Train& posted, const TrainShape& shape);

    std::optional<TrainId> train;
    std::uint32_t packets_per_message;
    Acknowledged acknowledged;
    /// One past the newest packet that has asked for an ACK since the last rewind.
    std::int64_t awaited = 0;
    std::optional<Duration> timeout;
    Time expiry;
    Timer timer;
    std::int64_t retries_spent = 0;
    Status status;
  };

  void on_record(const Record& record);
  void on_acknowledgement(Qp& qp, const Packet& packet, Time time);
  void on_timeout(Qp& qp);
  void start_timer(Qp& qp, Time from);
  bool spend_retry(Qp& qp);
  void end(Qp& qp, Time at);

  Port& port_;
  Personality personality_;
  Jitter jitter_;
  std::function<Duration()> lag_;
  std::unordered_map<Qpn, std::unique_ptr<Qp>> qps_;
  std::size_t active_ = 0;
  Subscription records_;
};

}  // namespace rocelab
