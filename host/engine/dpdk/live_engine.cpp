#include "engine/dpdk/live_engine.hpp"

#include <map>

#include "common/error.hpp"
#include "engine/dpdk/poller.hpp"

namespace rocelab {
namespace {

void sleep_for(Duration duration) {
  std::this_thread::sleep_for(std::chrono::ceil<std::chrono::nanoseconds>(duration));
}

}  // namespace

LiveEngine::LiveEngine(const std::vector<DpdkPortSetup>& ports, std::function<void()> idle)
    : host_sleeps_(ports.front().nic->facts().kind != NicFacts::Kind::physical),
      idle_(std::move(idle)),
      engine_(loop_, clock_, ports, [this](bool waits) { serve(waits); }) {
  std::map<unsigned, std::vector<Poller*>> pollers;
  for (std::size_t index = 0; index < ports.size(); ++index)
    pollers[ports[index].core].push_back(&engine_.poller(index));
  Cores spare = host_cores_;
  std::erase_if(spare, [&](unsigned core) { return pollers.contains(core); });
  // Keep the host thread off polling cores that never sleep.
  if (ports.front().timing.idle_sleep == Duration::zero() && !spare.empty()) pin_to(spare);

  try {
    for (const auto& [core, core_pollers] : pollers)
      threads_.emplace_back(&LiveEngine::run_core, this, core, core_pollers, ports.front().timing);
    while (engine_.progress() == Time()) serve(true);
  } catch (...) {
    stop();
    throw;
  }
  now_ = engine_.progress();
}

LiveEngine::~LiveEngine() { stop(); }

void LiveEngine::stop() {
  stopping_ = true;
  for (std::thread& thread : threads_) thread.join();
  pin_to(host_cores_);
}

void LiveEngine::run_core(unsigned core, const std::vector<Poller*>& pollers,
                          const Timing& timing) try {
  if (!pin_to({core}))
    throw RunError("tester.cores: rocelab may not run on core {}; name one that it may", core);
  const std::shared_ptr<void> registration = register_thread();
  for (Poller* poller : pollers) poller->begin();

  Time last_busy = clock_.now();
  while (!stopping_.load(std::memory_order_relaxed)) {
    bool had_work = false;
    for (Poller* poller : pollers) had_work |= poller->poll();
    if (timing.idle_sleep == Duration::zero()) continue;
    // Sleep only if no poll is due within four times `idle_sleep`, since a short sleep takes about
    // twice as long as requested.
    const Time now = clock_.now();
    const auto can_sleep = [&](const Poller* one) {
      return one->next_poll() > now + 4 * timing.idle_sleep;
    };
    if (had_work) last_busy = now;
    if (now - last_busy > timing.idle_sleep && std::ranges::all_of(pollers, can_sleep))
      sleep_for(timing.idle_sleep);
  }
  // Poll once more, since the last commands may end a pause or close a connection.
  for (Poller* poller : pollers) poller->poll();
} catch (...) {
  if (failing_.test_and_set()) return;
  failure_ = std::current_exception();
  failed_ = true;
}

void LiveEngine::serve(bool waits) {
  if (failed_) std::rethrow_exception(failure_);
  if (waits) host_sleeps_ ? sleep_for(20us) : std::this_thread::yield();
}

void LiveEngine::advance(Time limit) {
  serve(false);
  // Read the progress first, so that no earlier record can appear after `next_record` is read.
  const auto reachable = [&] {
    const Time progress = engine_.progress();
    return std::pair{progress, std::min(limit, engine_.next_record())};
  };
  auto [progress, wanted] = reachable();
  if (host_sleeps_ && wanted > progress) {
    sleep_for(std::min<Duration>(wanted - progress, 50us));
    std::tie(progress, wanted) = reachable();
  }
  now_ = std::max(now_, std::min(progress, wanted));
  if (now_ < next_idle_) return;
  next_idle_ = now_ + 100us;
  idle_();
}

}  // namespace rocelab
