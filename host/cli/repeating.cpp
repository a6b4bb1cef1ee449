#include "cli/repeating.hpp"

#include <algorithm>

#include "analysis/analyzer.hpp"
#include "report/page/sketch.hpp"

namespace rocelab::cli {
namespace {

std::vector<reproduce::Stage::Device> devices_of(const Bench& bench, Role role) {
  if (!bench.devices.contains(role)) return {{}};
  std::vector<reproduce::Stage::Device> devices;
  for (const Device& device : bench.devices.at(role)) {
    const auto* const host = std::get_if<HostSettings>(&device.kind);
    devices.push_back({device.name, host != nullptr ? std::optional(host->address) : std::nullopt});
  }
  return devices;
}

/// A real host is tried as the sender first, since the recovery is the sender's.
std::vector<Play> plays_on(const Bench& bench) {
  const auto is_real = [&](Role role) { return bench.device({role}).real(); };
  if (bench.has_real_switch()) {
    throw InputError(
        "{}: a capture's flows need hosts, and this has only a switch; give a bench of hosts",
        bench.place);
  }
  if (!is_real(Role::sender) && !is_real(Role::receiver)) return {Play::none};
  std::vector<Play> plays;
  if (is_real(Role::sender)) plays.push_back(Play::receiver);
  if (is_real(Role::receiver)) plays.push_back(Play::sender);
  return plays;
}

/// With no bench, a recovery between two hosts is played so that a real sender can repeat it.
Play play_for(const analysis::Analysis& capture) {
  const auto like_first = [&](const analysis::Flow& flow) {
    return std::minmax(flow.requester.address, flow.responder.address) ==
           std::minmax(capture.flows.front().requester.address,
                       capture.flows.front().responder.address);
  };
  return capture.totals.retransmitted > 0 && std::ranges::all_of(capture.flows, like_first)
             ? Play::receiver
             : Play::none;
}

reproduce::Stage stage_of(const std::optional<Bench>& bench, const analysis::Analysis& capture,
                          const Invocation& invocation) {
  reproduce::Stage stage{.plays = {play_for(capture)}};
  if (bench) {
    stage = {true, plays_on(*bench), devices_of(*bench, Role::sender),
             devices_of(*bench, Role::receiver)};
    const Role role = stage.plays.front() == Play::receiver ? Role::sender : Role::receiver;
    stage.network = BenchTestbed(*bench, {}).network(Cabling::alone(role));
  }
  if (const std::optional<std::string> name = invocation.flag("play"))
    stage.plays = {
        static_cast<Play>(at_place("--play", [&] { return choose(*name, play_names()); }))};
  return stage;
}

reproduce::Player player_on(Bench bench, Invocation& invocation) {
  bench.engine = invocation.engine_for(bench);
  const bool untapped = bench.engine == Engine::xrt || bench.runs_on_physical_nic();
  return [bench = std::move(bench), untapped, &invocation](const Scenario& scenario,
                                                           std::uint64_t draw) {
    if (untapped && scenario.play == Play::network_switch)
      throw InputError("in line, this engine has no tap to compare; use --play sender or receiver");
    const auto make = [&](reproduce::FrameSink tap) {
      TestbedOptions options = invocation.testbed_options();
      options.tester.seed += draw;
      options.tap = std::move(tap);
      return std::make_unique<BenchTestbed>(bench, std::move(options));
    };
    return reproduce::replay(scenario, make,
                             untapped && scenario.play != Play::none ? reproduce::Witness::records
                                                                     : reproduce::Witness::tap);
  };
}

}  // namespace

analysis::Analysis analyze_captures(const Words& paths, Invocation& invocation) {
  Sketch sketch;
  const FrameVisitor draw = [&](const CapturedFrame& frame) { sketch.add(frame); };
  analysis::Analysis found = analysis::analyze(paths, invocation.wants_page() ? draw : nullptr);
  invocation.illustrate(sketch.pictures());
  return found;
}

Repeat repeat_capture(const Words& paths, const std::optional<Bench>& bench,
                      Invocation& invocation) {
  Repeat repeat{.capture = analyze_captures(paths, invocation), .on_bench = bench.has_value()};
  Words names;
  for (const std::string& path : paths)
    names.push_back(path == "-" ? "standard input"
                                : std::filesystem::path(path).filename().string());
  repeat.reproduction =
      reproduce::fit(repeat.capture, join(names, ", "), stage_of(bench, repeat.capture, invocation),
                     player_on(bench.value_or(Bench{.engine = Engine::model}), invocation));
  return repeat;
}

void shrink(Repeat& repeat, const Bench& bench, Invocation& invocation) {
  reproduce::shrink(repeat.reproduction, repeat.capture, player_on(bench, invocation));
}

Option play_flag() {
  return {"play", "ROLE", "the tester's role in the capture's scenario; chosen to suit by default"};
}

}  // namespace rocelab::cli
