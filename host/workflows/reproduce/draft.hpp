#pragma once

#include "testbed/testbed.hpp"
#include "workflows/analysis/analysis.hpp"

namespace rocelab::reproduce {

/// The settings that the QPs of one [[flow]] table share.
struct FlowSettings {
  /// The names of the bench's sender and receiver devices. An empty name is left out of the file.
  std::string from;
  std::string to;
  Service service = Service::rc;
  Verb verb = Verb::write;
  Bytes message_size;
  std::uint32_t mtu = 1024;
  /// Zero means unlimited.
  std::uint64_t messages = 1;
  std::optional<IpVersion> ip;
  std::optional<std::uint16_t> vlan;
  std::optional<std::uint8_t> dscp;
  bool ecn = true;
  Duration start{};
  std::optional<std::uint32_t> depth;
  std::optional<Rate> rate;
  std::optional<unsigned> timeout_code;

  friend bool operator==(const FlowSettings&, const FlowSettings&) = default;
};

/// One QP of a scenario.
struct DraftQp {
  /// The index in Analysis::flows of the flow that the QP stands for. Empty for the victim flow,
  /// which is added to show whether a pause storm spreads to other receivers.
  std::optional<std::size_t> flow;
  /// Which instance of the sender device the QP runs on.
  std::uint32_t sender_instance = 0;
  FlowSettings settings;
};

/// One [[event]].
struct DraftEvent {
  std::string comment;
  std::string action;
  /// The captured flow that the event acts on. Empty means any.
  std::optional<std::size_t> flow;
  /// The table's remaining lines, as TOML.
  Words keys;
};

/// A scenario under construction, in a form that lets QPs and events be removed one by one.
struct Draft {
  Words comments;
  Play play = Play::none;
  std::optional<Duration> duration;
  std::optional<Duration> warmup;
  std::vector<DraftQp> qps;
  std::vector<DraftEvent> events;

  /// Removes the events whose flows are no longer in the draft.
  void drop_orphan_events();
};

/// The text of the scenario file. `capture` supplies the comment above each flow.
std::string to_toml(const Draft& draft, const analysis::Analysis& capture);

}  // namespace rocelab::reproduce
