#include "bench/lineups.hpp"

#include <algorithm>

namespace rocelab {
namespace {

Device& device_in(Bench& bench, const Seat& seat) {
  return bench.devices.at(seat.role).at(seat.device);
}

/// Exchanges the kept real host with another: one of the same role if there is one.
void use_other_host(Bench& bench, const Seat& kept) {
  std::vector<Seat> others = bench.seats();
  std::erase_if(others, [&](const Seat& seat) {
    return seat == kept || bench.device(seat).real_host() == nullptr;
  });
  if (others.empty()) throw Unreachable("the bench has no other host to compare this one with");
  const auto same_role = std::ranges::find(others, kept.role, &Seat::role);
  const Seat other = same_role != others.end() ? *same_role : others.front();
  std::swap(device_in(bench, kept).kind, device_in(bench, other).kind);
  if (other.role == kept.role || bench.arms == 1) return;
  // The sender is always on the first arm, so the arms change places too.
  if (bench.engine == Engine::xrt) throw Unreachable("a card's two arms cannot change places");
  std::ranges::reverse(bench.interfaces);
  std::ranges::reverse(bench.dpdk.devices);
}

}  // namespace

MakeLineup lineups_of(Bench bench, TestbedOptions options) {
  return [bench = std::move(bench), options = std::move(options)](const LineupSetup& setup) {
    const std::vector<Seat> seats = bench.seats();
    const auto real_host = std::ranges::find_if(
        setup.kept, [&](std::size_t dut) { return bench.device(seats[dut]).real(); });
    const bool is_real = real_host != setup.kept.end();
    Bench lineup = is_real ? bench
                           : Bench{.place = bench.place,
                                   .rate = bench.rate,
                                   .delay = bench.delay,
                                   .engine = Engine::model,
                                   .limits = bench.limits,
                                   .devices = bench.devices};
    for (std::size_t dut = 0; dut < seats.size(); ++dut) {
      Device& device = device_in(lineup, seats[dut]);
      // Beside a real host, the scenario leaves the other real ones out.
      if (std::ranges::binary_search(setup.kept, dut) || (is_real && device.real())) continue;
      const auto* const model = std::get_if<sim::DeviceModel>(&device.kind);
      device.kind = sim::DeviceModel{.personality = setup.stand_ins.at(dut),
                                     .load = model != nullptr ? model->load : 0};
    }
    if (setup.uses_other_host && is_real) use_other_host(lineup, seats[*real_host]);

    TestbedOptions chosen = is_real ? options : TestbedOptions();
    chosen.tester.seed = setup.seed;
    if (lineup.can_tap()) chosen.tap = setup.tap;
    return std::make_unique<BenchTestbed>(std::move(lineup), std::move(chosen));
  };
}

}  // namespace rocelab
