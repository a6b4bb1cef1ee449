#pragma once

#include <atomic>
#include <thread>

#include "engine/dpdk/dpdk_engine.hpp"

namespace rocelab {

/// Runs a DpdkEngine in real time, with a pinned thread for each polling core.
///
/// The Loop's clock never passes the time that the cores have reached, and stops at each record. So
/// after the host or a core is descheduled, events are still handled in order, and a timeout cannot
/// fire ahead of a response that had already arrived.
class LiveEngine final : private TimeSource {
 public:
  /// `idle` is called regularly to serve the host's sockets. Throws RunError if a thread cannot be
  /// pinned to its core.
  LiveEngine(const std::vector<DpdkPortSetup>& ports, std::function<void()> idle);
  ~LiveEngine() override;

  Loop& loop() { return loop_; }
  DpdkEngine& engine() { return engine_; }

 private:
  Time now() const override { return now_; }
  void advance(Time limit) override;

  void run_core(unsigned core, const std::vector<Poller*>& pollers, const Timing& timing);
  /// Rethrows a polling core's exception. If `waits`, it also yields the processor briefly.
  void serve(bool waits);
  void stop();

  TscClock clock_;
  Time now_;
  /// When `idle_` is next called.
  Time next_idle_;
  /// Whether the host sleeps while waiting. It busy-waits only with a physical port; with a virtual
  /// one, the peer may need the same processor.
  bool host_sleeps_;
  std::function<void()> idle_;
  Loop loop_{*this};
  DpdkEngine engine_;
  /// The host thread's original CPU affinity, which `stop` restores.
  Cores host_cores_ = allowed_cores();

  std::atomic<bool> stopping_ = false;
  /// The first core to fail sets `failing_`, stores its exception, and then sets `failed_`.
  std::atomic<bool> failed_ = false;
  std::atomic_flag failing_;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace rocelab
