#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/document.hpp"
#include "connect/testbed.hpp"
#include "roles/responder.hpp"
#include "scenario/assertion.hpp"
#include "scenario/event.hpp"

namespace rocelab {

/// The default with a real host: 537 ms. A loaded software stack can take longer than the standard
/// 67 ms to answer, and would then be sent duplicates although nothing was lost.
inline constexpr unsigned live_timeout_code = 17;

struct Flow {
  /// "scenario.toml:4: flow", for messages.
  std::string place;
  /// For each sender. What the fields below leave open is filled in by the Plan.
  Workload workload;
  /// The names of devices.
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::uint32_t senders = 1;
  /// The first of the copies that it runs on.
  std::uint32_t first_sender = 0;

  std::optional<IpVersion> ip;
  std::optional<std::uint8_t> dscp;
  bool ecn_capable = true;
  std::optional<unsigned> timeout_code;
  std::optional<std::uint32_t> depth;
  /// After the run's start.
  Duration start{};
  /// It lasts for as long as the run does.
  bool endless = false;
  bool rping = false;

  std::size_t qps() const { return std::size_t{senders} * workload.qps; }
};

struct Scenario {
  Play play = Play::sender;
  /// An upper bound, from the first frame.
  Duration duration = 60s;
  /// Fairness and steady goodput leave this out.
  Duration warmup{};
  /// How the tester behaves, and where the scenario says so.
  Personality tester;
  std::string tester_place;
  std::optional<Answering> answering;
  std::vector<Flow> flows;
  std::vector<Event> events;
  std::vector<Assertion> assertions;
};

/// Throws InputError.
Scenario read_scenario(const Setting& file);

}  // namespace rocelab
