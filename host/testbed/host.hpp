#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/listeners.hpp"
#include "engine/record.hpp"
#include "testbed/workload.hpp"

namespace rocelab {

/// One end of a running workload: the QPs on one host, and the traffic that they send or receive.
/// Destroying a Job ends it at once. Any call that waits for a real host throws RunError if the
/// host fails.
class Job {
 public:
  /// Progress is `unknown` for a sender that does not report when it has finished.
  enum class Progress : std::uint8_t { working, over, unknown };

  virtual ~Job() = default;

  /// Returns what a peer needs to connect to each QP. For a real host, the list is empty until
  /// `connect` has been called.
  virtual const std::vector<QpKey>& keys() const = 0;
  /// Connects one QP to each of the peer's.
  virtual void connect(const std::vector<QpKey>& peers) = 0;
  /// Connects this job and `other` to each other. A job that has no keys yet is connected first.
  virtual void pair_with(Job& other);

  /// Starts sending at `start`, or at once if that time has passed. A real host always starts at
  /// once.
  virtual void go(Time start) = 0;
  /// Stops sending at `at`. A host that cannot be stopped ignores the call.
  virtual void stop(Time /*at*/) {}
  /// Returns `over` once the job has nothing left to send, whether it succeeded or failed.
  virtual Progress progress() = 0;
  /// Waits for the job to shut down cleanly. Call it after all messages have completed.
  virtual void finish() {}
  /// Returns what went wrong, if the job is known to have failed.
  virtual std::optional<std::string> failure() const = 0;
  /// Returns the number of retransmission timeouts on one QP, or 0 if the host does not report it.
  virtual std::uint64_t timeouts(std::size_t /*qp*/) const { return 0; }
};

/// A sender or receiver under test, real or simulated. The interface offers only what an operator
/// could do with a real host, so a probe cannot read a model's traits. A Host must outlive its
/// jobs.
class Host {
 public:
  virtual ~Host() = default;

  /// Returns the destination MAC address for frames to this host. Throws RunError if the host does
  /// not answer address resolution.
  virtual Mac mac() = 0;
  /// Creates the workload's QPs. Throws InputError if this host cannot run the workload.
  virtual std::unique_ptr<Job> start(const Workload& workload) = 0;

  /// Reports each packet at a simulated host's own connector. A real host reports nothing.
  [[nodiscard]] virtual Subscription watch(std::function<void(const Record&)> listener) = 0;
  /// Exchanges the workload's messages with the rping tool on a real host, and returns how long
  /// that took. Both sides check the data.
  virtual Duration rping(const Workload& workload) = 0;
};

}  // namespace rocelab
