#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connect/workload.hpp"

namespace rocelab {

/// A workload at one end of its QPs. Destroying it ends the work at once. Whatever waits for a real
/// host throws RunError if that fails.
class Job {
 public:
  enum class Progress : std::uint8_t { working, over, unknown };

  virtual ~Job() = default;

  /// A real host's are empty until it is connected.
  virtual const std::vector<QpKey>& keys() const = 0;
  /// Connects one QP to each of the peer's.
  virtual void connect(const std::vector<QpKey>& peers) = 0;
  /// Connects both jobs.
  virtual void pair_with(Job& other);

  /// Lets a sender start at `start`, or at once if that has passed. A real one always starts at
  /// once.
  virtual void go(Time start) = 0;
  /// Stops sending at `at`, if it can be told to.
  virtual void stop(Time /*at*/) {}
  /// Over once it has nothing left to send, for better or worse.
  virtual Progress progress() = 0;
  /// Waits for an orderly end, once all messages are through.
  virtual void finish() {}
  /// What went wrong, if the work is known to have ended badly.
  virtual std::optional<std::string> failure() const = 0;
  /// Of one QP, where they are known.
  virtual std::uint64_t timeouts(std::size_t /*qp*/) const { return 0; }
};

/// A device under test, as far as a probe may know it. It must outlive its jobs.
class Host {
 public:
  virtual ~Host() = default;

  /// Where the tester sends frames for it. Throws RunError if it does not answer.
  virtual Mac mac() = 0;
  /// Throws InputError for a workload that this host cannot be told to run.
  virtual std::unique_ptr<Job> start(const Workload& workload) = 0;

  /// Shows the packets at a simulated host's own connector. A real one shows none.
  [[nodiscard]] virtual Subscription watch(std::function<void(const Record&)> listener) = 0;
  /// Exchanges the workload's messages with rping on a real host, both sides checking the data.
  /// Returns how long that took.
  virtual Duration rping(const Workload& workload) = 0;
};

}  // namespace rocelab
