#include "port/dpdk/live_engine.hpp"

#include <map>

#include "base/error.hpp"
#include "port/dpdk/poller.hpp"

namespace rocelab {
namespace {

void sleep_for(Duration duration) {
  std::this_thread::sleep_for(std::chrono::ceil<std::chrono::nanoseconds>(duration));
}

}  // namespace

LiveEngine::LiveEngine(const std::vector<DpdkPortSetup>& ports, std::function<void()> idle)
    : naps_(ports.front().nic->facts().kind != NicFacts::Kind::physical),
      idle_(std::move(idle)),
      engine_(loop_, clock_, ports, [this](bool waits) { serve(waits); }) {
  std::map<unsigned, std::vector<Poller*>> pollers;
  for (std::size_t index = 0; index < ports.size(); ++index)
    pollers[ports[index].core].push_back(&engine_.poller(index));
  Cores others = host_cores_;
  std::erase_if(others, [&](unsigned core) { return pollers.contains(core); });
  if (ports.front().timing.nap == Duration::zero() && !others.empty()) pin_to(others);

  try {
    for (const auto& [core, own] : pollers)
      threads_.emplace_back(&LiveEngine::run_core, this, core, own, ports.front().timing);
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
  const std::shared_ptr<void> enlisted = enlist_thread();
  for (Poller* poller : pollers) poller->begin();

  Time busy = clock_.now();
  while (!stopping_.load(std::memory_order_relaxed)) {
    bool any = false;
    for (Poller* poller : pollers) any |= poller->poll();
    if (timing.nap == Duration::zero()) continue;
    // A nap takes about twice as long as it is asked to.
    const Time now = clock_.now();
    const auto has_time = [&](const Poller* one) {
      return one->next_turn() > now + 4 * timing.nap;
    };
    if (any) busy = now;
    if (now - busy > timing.nap && std::ranges::all_of(pollers, has_time)) sleep_for(timing.nap);
  }
  // The last commands may be a pause's end or a goodbye.
  for (Poller* poller : pollers) poller->poll();
} catch (...) {
  if (failing_.test_and_set()) return;
  failure_ = std::current_exception();
  failed_ = true;
}

void LiveEngine::serve(bool waits) {
  if (failed_) std::rethrow_exception(failure_);
  if (waits) naps_ ? sleep_for(20us) : std::this_thread::yield();
}

void LiveEngine::advance(Time limit) {
  serve(false);
  // Progress is read first, so that no record of before it can turn up afterwards.
  const auto reachable = [&] {
    const Time progress = engine_.progress();
    return std::pair{progress, std::min(limit, engine_.next_record())};
  };
  auto [progress, wanted] = reachable();
  if (naps_ && wanted > progress) {
    sleep_for(std::min<Duration>(wanted - progress, 50us));
    std::tie(progress, wanted) = reachable();
  }
  now_ = std::max(now_, std::min(progress, wanted));
  if (now_ < next_idle_) return;
  next_idle_ = now_ + 100us;
  idle_();
}

}  // namespace rocelab
