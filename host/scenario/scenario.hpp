#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/document.hpp"
#include "connect/host.hpp"
#include "port/rule.hpp"

namespace rocelab {

struct Flow {
  /// "scenario.toml:4: flow", for messages.
  std::string place;
  /// Its role and timeout code are filled in when it is run.
  Workload workload;
  std::optional<unsigned> timeout_code;
  /// Of the tester as sender, in packets.
  std::optional<std::uint32_t> window;
};

/// Something done to a data packet, chosen by its place in a QP or by count.
struct Event {
  std::string place;
  Action action = Action::drop;
  /// Counted from 0, through the flows. Empty means any.
  std::optional<std::size_t> qp;
  /// The PSN less the QP's first. Empty means that the event repeats.
  std::optional<std::uint32_t> packet;
  /// The packet's round, or the period of an event that repeats.
  std::uint32_t nth = 1;
  /// Of a delay, or to a duplicate.
  Duration delay = Rule::soonest;
};

struct Scenario {
  /// The tester's role.
  Role play = Role::sender;
  /// An upper bound, from the first frame.
  Duration duration = 60s;
  std::vector<Flow> flows;
  std::vector<Event> events;
};

/// Throws InputError.
Scenario read_scenario(const Setting& file);

}  // namespace rocelab
