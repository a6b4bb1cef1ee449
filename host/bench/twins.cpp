#include "bench/twins.hpp"

#include "bench/bench_testbed.hpp"

namespace rocelab {

MakeTwins twins_of(const Bench& bench, std::span<const DeviceUnderTest> duts) {
  Bench base{.place = bench.place,
             .rate = bench.rate,
             .delay = bench.delay,
             .engine = Engine::model,
             .limits = bench.limits};
  for (const auto& [role, devices] : bench.devices) {
    for (const Device& device : devices) {
      const auto* const model = std::get_if<sim::DeviceModel>(&device.kind);
      base.devices[role].push_back(
          {sim::DeviceModel{.load = model != nullptr ? model->load : 0}, device.name, device.rate});
    }
  }
  std::vector<Seat> seats;
  seats.reserve(duts.size());
  for (const DeviceUnderTest& dut : duts) seats.push_back({dut.id.role, dut.index});

  return [base = std::move(base), seats = std::move(seats)](const TwinSet& twin_set,
                                                            std::uint64_t seed) {
    Bench twins = base;
    for (std::size_t index = 0; index < seats.size(); ++index) {
      Device& device = twins.devices.at(seats[index].role).at(seats[index].device);
      std::get<sim::DeviceModel>(device.kind).personality = twin_set.at(index);
    }
    return std::make_unique<BenchTestbed>(std::move(twins),
                                          TestbedOptions{.tester = {.seed = seed}});
  };
}

}  // namespace rocelab
