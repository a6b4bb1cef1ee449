#include "probes/rehearsal.hpp"

namespace rocelab {
namespace {

struct WouldTouchDevice : std::exception {
  explicit WouldTouchDevice(std::optional<Workload> first = {}) : workload(std::move(first)) {}
  std::optional<Workload> workload;
};

class UntouchableHost final : public Host {
 public:
  Mac mac() override { throw WouldTouchDevice(); }
  std::unique_ptr<Job> start(const Workload& workload) override {
    throw WouldTouchDevice(workload);
  }
  Subscription watch(std::function<void(const Record&)> /*listener*/) override { return {}; }
  Duration rping(const Workload& workload) override { throw WouldTouchDevice(workload); }
};

class RehearsalRig final : public Rig {
 public:
  RehearsalRig(const RigFacts& facts, Rig& stand_in) : facts_(facts), stand_in_(stand_in) {}

  const Network& network() const override { return facts_.network; }
  bool through_os() const override { return facts_.through_os; }
  bool hears_pauses() const override { return !facts_.through_os; }

  Host& host(std::size_t /*seat*/) override { return host_; }
  Mac next_hop(std::size_t /*index*/) override { throw WouldTouchDevice(); }
  Line line(std::size_t /*seat*/) override { throw WouldTouchDevice(); }

  Loop& loop() override { return stand_in_.loop(); }
  Port& port(std::size_t index) override { return stand_in_.port(index); }
  IpAddress address(std::size_t index, IpVersion version) const override {
    return stand_in_.address(index, version);
  }
  std::optional<FabricCounts> fabric() const override { return {}; }
  Duration round_trip() override { return {}; }
  Duration cable_delay() const override { return {}; }
  void forget_lag() override {}
  std::optional<std::string> invalidity() override { return {}; }

 private:
  Lag own_lag() const override { return {}; }

  const RigFacts& facts_;
  Rig& stand_in_;
  UntouchableHost host_;
};

}  // namespace

Rehearsal rehearse(const Experiment& experiment, const RigFacts& facts, Rig& stand_in) {
  RehearsalRig rig(facts, stand_in);
  try {
    experiment.perform(rig);
  } catch (const WouldTouchDevice& touch) {
    return {.workload = touch.workload};
  } catch (const Unmeasurable& why) {
    return {.skipped = why.what()};
  }
  throw std::logic_error("an experiment gave a result without touching its device");
}

}  // namespace rocelab
