#pragma once

#include <atomic>
#include <thread>

#include "port/dpdk/dpdk_engine.hpp"

namespace rocelab {

/// A DpdkEngine in real time, with a pinned thread for each of its cores.
///
/// Its Loop's time never leads the cores', and stops at each record. So a host or a core that was
/// descheduled goes through what happened in order, and takes no answer for missing that has come.
class LiveEngine final : private TimeSource {
 public:
  /// `idle` serves the host's sockets. Throws RunError if a core cannot be had.
  LiveEngine(const std::vector<DpdkPortSetup>& ports, std::function<void()> idle);
  ~LiveEngine() override;

  Loop& loop() { return loop_; }
  DpdkEngine& engine() { return engine_; }

 private:
  Time now() const override { return now_; }
  void advance(Time limit) override;

  void run_core(unsigned core, const std::vector<Poller*>& pollers, const Timing& timing);
  void serve(bool waits);
  void stop();

  TscClock clock_;
  Time now_;
  Time next_idle_;
  /// The host spins only beside a physical port; elsewhere the peer needs the processor.
  bool naps_;
  std::function<void()> idle_;
  Loop loop_{*this};
  DpdkEngine engine_;
  Cores host_cores_ = allowed_cores();

  std::atomic<bool> stopping_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic_flag failing_;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace rocelab
