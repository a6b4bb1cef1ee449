#include "probing/preview.hpp"

namespace rocelab {
namespace {

/// Stops an experiment at its first attempt to use the DUT.
struct WouldTouchDevice : std::exception {
  explicit WouldTouchDevice(const std::optional<Workload>& first = {}) : workload(first) {}
  std::optional<Workload> workload;
};

/// A Host that throws instead of acting.
class UntouchableHost final : public Host {
 public:
  Mac mac() override { throw WouldTouchDevice(); }
  std::unique_ptr<Job> start(const Workload& workload) override {
    throw WouldTouchDevice(workload);
  }
  Subscription watch(std::function<void(const Record&)> /*listener*/) override { return {}; }
  Duration rping(const Workload& workload) override { throw WouldTouchDevice(workload); }
};

/// A Rig with the real bench's capabilities, a simulated rig's ports, and no DUT.
class PreviewRig final : public Rig {
 public:
  PreviewRig(const Capabilities& bench, Rig& stand_in) : bench_(bench), stand_in_(stand_in) {}

  const Capabilities& capabilities() const override { return bench_; }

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

  const Capabilities& bench_;
  Rig& stand_in_;
  UntouchableHost host_;
};

}  // namespace

Preview preview_of(const Experiment& experiment, const Capabilities& bench, Rig& stand_in) {
  if (auto why = unmet_need(experiment.needs, bench)) return {.skipped = std::move(why)};
  PreviewRig rig(bench, stand_in);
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
