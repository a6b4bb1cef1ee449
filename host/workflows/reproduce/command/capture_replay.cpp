#include "workflows/reproduce/command/capture_replay.hpp"

#include <algorithm>

#include "workflows/analysis/analyzer.hpp"
#include "workflows/analysis/command/frame_charts.hpp"

namespace rocelab::cli {
namespace {

std::vector<reproduce::BenchInfo::Device> devices_of(const Bench& bench, Role role) {
  if (!bench.devices.contains(role)) return {{}};
  std::vector<reproduce::BenchInfo::Device> devices;
  for (const Device& device : bench.devices.at(role)) {
    const auto* const host = std::get_if<HostSettings>(&device.kind);
    devices.push_back({device.name, host != nullptr ? std::optional(host->address) : std::nullopt});
  }
  return devices;
}

/// The tester's possible roles, best first. Loss recovery is up to the sender, so a real host is
/// tried as the sender first.
std::vector<Play> plays_on(const Bench& bench) {
  const auto is_real = [&](Role role) { return bench.device({role}).real(); };
  if (bench.has_real_switch()) {
    throw InputError(
        "{}: a capture's flows need hosts, and this bench has only a switch; give a bench of hosts",
        bench.place);
  }
  if (!is_real(Role::sender) && !is_real(Role::receiver)) return {Play::none};
  std::vector<Play> plays;
  if (is_real(Role::sender)) plays.push_back(Play::receiver);
  if (is_real(Role::receiver)) plays.push_back(Play::sender);
  return plays;
}

/// The tester's role when there is no bench. For retransmissions between two hosts it plays the
/// receiver, so that the scenario can later be run against a real sender.
Play default_play_for(const analysis::Analysis& capture) {
  const auto has_same_hosts = [&](const analysis::Flow& flow) {
    return std::minmax(flow.requester.address, flow.responder.address) ==
           std::minmax(capture.flows.front().requester.address,
                       capture.flows.front().responder.address);
  };
  return capture.totals.retransmitted > 0 && std::ranges::all_of(capture.flows, has_same_hosts)
             ? Play::receiver
             : Play::none;
}

reproduce::BenchInfo bench_info_of(const std::optional<Bench>& bench,
                                   const analysis::Analysis& capture,
                                   const Invocation& invocation) {
  reproduce::BenchInfo bench_info{.plays = {default_play_for(capture)}};
  if (bench) {
    bench_info = {true, plays_on(*bench), devices_of(*bench, Role::sender),
                  devices_of(*bench, Role::receiver)};
    const Role role = bench_info.plays.front() == Play::receiver ? Role::sender : Role::receiver;
    bench_info.network = BenchTestbed(*bench, {}).network(Cabling::alone(role));
  }
  if (const auto play = invocation.choice<Play>("play", play_names())) bench_info.plays = {*play};
  return bench_info;
}

}  // namespace

reproduce::ScenarioRunner runner_on(Bench bench, TesterContext& tester) {
  bench.engine = tester.engine_for(bench);
  const bool has_no_tap = !bench.taps_at_full_rate();
  return [bench = std::move(bench), has_no_tap, &tester](const Scenario& scenario,
                                                         std::uint64_t seed_offset) {
    if (has_no_tap && scenario.play == Play::network_switch)
      throw InputError(
          "this engine has no tap when it plays the switch; use --play sender or receiver");
    const auto make_testbed = [&](reproduce::FrameSink tap) {
      TestbedOptions options = tester.testbed_options();
      options.tester.seed += seed_offset;
      options.tap = std::move(tap);
      return std::make_unique<BenchTestbed>(bench, std::move(options));
    };
    return reproduce::replay(scenario, make_testbed,
                             has_no_tap && scenario.play != Play::none
                                 ? reproduce::FrameSource::records
                                 : reproduce::FrameSource::tap);
  };
}

ReproducedCapture reproduce_capture(const Words& paths, const std::optional<Bench>& bench,
                                    TesterContext& tester) {
  const Invocation& invocation = tester.invocation();
  ReproducedCapture capture{.on_bench = bench.has_value()};
  capture.analysis =
      invocation.wants_page() ? analyze_and_draw(paths, capture.charts) : analysis::analyze(paths);
  Words names;
  for (const std::string& path : paths)
    names.push_back(path == "-" ? "standard input"
                                : std::filesystem::path(path).filename().string());
  capture.reproduction = reproduce::fit(
      capture.analysis, join(names, ", "), bench_info_of(bench, capture.analysis, invocation),
      runner_on(bench.value_or(Bench{.engine = Engine::model}), tester));
  return capture;
}

Option play_flag() {
  return {"play", "ROLE", "the tester's role in the capture's scenario; chosen to suit by default"};
}

}  // namespace rocelab::cli
