#pragma once

#include "fabric/distribution.hpp"
#include "fabric/ston/bound.hpp"
#include "fabric/ston/exchange.hpp"
#include "fabric/ston/sharing.hpp"
#include "fabric/ston/simulation.hpp"

namespace rocelab::fabric {

/// Works out how long the running jobs' flows take.
///
/// Flows whose rates go by their sizes, and that start together, keep their first rates: the first
/// to end are those that hold no other back. So one water-filling is exact.
class Timing final : public Observer {
 public:
  Timing(const Hardware& hardware, const Policy& policy, const Terms& terms)
      : terms_(terms),
        holds_(policy.has(Policy::Part::forwarding)),
        sharing_(hardware.links()),
        bound_(hardware),
        tenants_(hardware.supernodes()) {}

  void started(TraceTime now, const Submission& job, const Cluster& cluster) override;
  void finished(TraceTime now, const Submission& job, const Cluster& cluster) override;
  void report(Performance& outcome);

 private:
  struct Running {
    Exchange exchange;
    std::vector<Supernode> supernodes;
    /// The relays at which its flows wait, and those flows.
    std::vector<Supernode> busy_relays;
    std::vector<std::uint8_t> held;
    /// The times of its flows, from when they are let go, with how many take each. They hold until
    /// a job that shares a link with it comes or goes.
    std::array<std::vector<std::pair<Nanoseconds, std::uint32_t>>, 2> times;
    bool stale = true;
    Nanoseconds sum{};
    double weight = 0;
  };

  void weigh_balance(const Exchange& exchange, const Hardware& hardware, double weight);
  void share_among(std::span<Running* const> jobs);
  void record(Running& job, Nanoseconds hold, double seconds);
  void retire(const Running& job);
  /// Of the time since the last start or finish.
  void close_interval(TraceTime now);
  std::vector<std::vector<Running*>> stale_groups();

  Terms terms_;
  bool holds_;
  Sharing sharing_;
  LowerBound bound_;
  std::map<const Submission*, Running> running_;
  /// For each supernode, the running jobs there that exchange.
  std::vector<std::uint32_t> tenants_;
  /// The supernodes in which links have been freed since the last interval.
  std::vector<Supernode> freed_;
  TraceTime since_{};

  Distribution flows_;
  Distribution jobs_;
  double bound_sum_ = 0;
  std::array<double, 2> balance_sums_{};
  std::array<double, 2> balance_weights_{};
};

}  // namespace rocelab::fabric
