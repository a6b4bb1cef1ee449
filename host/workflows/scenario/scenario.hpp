#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/config/setting.hpp"
#include "testbed/testbed.hpp"
#include "traits/personality.hpp"
#include "transport/responder.hpp"
#include "workflows/scenario/assertion.hpp"
#include "workflows/scenario/event.hpp"

namespace rocelab {

/// The default ACK timeout with a real host, 537 ms. A loaded software stack can take longer than
/// the standard 67 ms to answer, which would cause spurious retransmissions.
inline constexpr unsigned real_host_timeout_code = 17;

/// A [[flow]] of a scenario: a group of QPs with the same traffic.
struct Flow {
  /// Where the flow is written, for messages: "scenario.toml:4: flow".
  std::string place;
  /// The workload of each sender. `make_plan` completes it from the optional fields below, or from
  /// their defaults.
  Workload workload;
  /// The names of the bench's sender and receiver devices.
  std::optional<std::string> from;
  std::optional<std::string> to;
  std::uint32_t senders = 1;
  /// The flow runs on `senders` instances of the sender device, starting with this one.
  std::uint32_t first_sender = 0;

  std::optional<IpVersion> ip;
  bool states_mtu = false;
  std::optional<std::uint8_t> dscp;
  bool ecn_capable = true;
  std::optional<unsigned> timeout_code;
  /// How many messages each QP may have outstanding.
  std::optional<std::uint32_t> depth;
  /// The delay from the start of the run.
  Duration start{};
  /// Set by `messages = "unlimited"`: the flow sends until the run ends.
  bool endless = false;
  /// Set by `verb = "rping"`: the tester exchanges pings with rping on a real host.
  bool rping = false;

  std::size_t qps() const { return std::size_t{senders} * workload.qps; }
};

/// A scenario file: the traffic to run, the events to apply to it, and the assertions to check.
struct Scenario {
  Play play = Play::sender;
  /// The time limit, measured from the first frame.
  Duration duration = 60s;
  /// The initial period that fairness and steady goodput exclude.
  Duration warmup{};
  /// The tester's traits.
  Personality tester;
  /// The location of the [tester] table, for messages.
  std::string tester_place;
  /// The `answers` key: whether the engine's reflexes or the host answer requests.
  std::optional<Answering> answering;
  std::vector<Flow> flows;
  std::vector<Event> events;
  std::vector<Assertion> assertions;
};

/// Throws InputError.
Scenario read_scenario(const Setting& file);

}  // namespace rocelab
