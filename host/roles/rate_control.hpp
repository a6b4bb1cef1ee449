#pragma once

#include <list>
#include <memory>

#include "port/port.hpp"
#include "roles/congestion_control.hpp"
#include "traits/personality.hpp"
#include "wire/jitter.hpp"

namespace rocelab {

/// Runs one QP's congestion control on a Port. The algorithm lives in the wire's time: it hears of
/// a CNP when the sender's reaction has passed, and each change is given one round trip ahead.
class RateControl {
 public:
  using Change = std::function<void(Rate, Time at)>;

  /// Null if the personality never slows. Throws RunError if the Port is too slow for it. `jitter`
  /// must outlive the result.
  static std::unique_ptr<RateControl> make(Port& port, const Personality& personality,
                                           Jitter& jitter, Change change);

  RateControl(Port& port, std::unique_ptr<CongestionControl> algorithm, Duration reaction,
              Jitter& jitter, Change change);

  /// Takes each record of the QP's payload that was sent, and of its ACKs, NAKs and CNPs that came.
  void take(const Record& record, const Packet& packet);
  Rate rate() const { return rate_; }

 private:
  Time next_step() const;
  void step();
  void publish();

  std::unique_ptr<CongestionControl> algorithm_;
  bool counts_sent_;
  Duration reaction_;
  Duration lead_;
  Jitter& jitter_;
  Change change_;
  Timer timer_;
  std::list<std::pair<Time, Packet>> answers_;
  /// How far the algorithm has got, and its rate then.
  Time time_;
  Rate rate_;
};

}  // namespace rocelab
