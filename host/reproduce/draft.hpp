#pragma once

#include "analysis/analysis.hpp"
#include "connect/testbed.hpp"

namespace rocelab::reproduce {

/// What the QPs of one [[flow]] share.
struct Shape {
  std::string from;
  std::string to;
  Service service = Service::rc;
  Verb verb = Verb::write;
  Bytes message_size;
  std::uint32_t mtu = 1024;
  /// Zero is unlimited.
  std::uint64_t messages = 1;
  std::optional<IpVersion> ip;
  std::optional<std::uint16_t> vlan;
  std::optional<std::uint8_t> dscp;
  bool ecn = true;
  Duration start{};
  std::optional<std::uint32_t> depth;
  std::optional<Rate> rate;
  std::optional<unsigned> timeout_code;

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// One QP of a scenario.
struct Strand {
  /// The capture's flow that it stands for. A witness has none.
  std::optional<std::size_t> flow;
  /// Which copy of its sender it runs on.
  std::uint32_t copy = 0;
  Shape shape;
};

/// One [[event]].
struct Cue {
  std::string comment;
  std::string action;
  /// The capture's flow that it acts on. Empty is any.
  std::optional<std::size_t> flow;
  /// Its other lines.
  Words keys;
};

/// A scenario in a form from which QPs and events can be taken away.
struct Draft {
  Words comments;
  Play play = Play::none;
  std::optional<Duration> duration;
  std::optional<Duration> warmup;
  std::vector<Strand> strands;
  std::vector<Cue> cues;

  /// Takes away the cues of flows that it no longer has.
  void drop_stray_cues();
};

/// The scenario file. `capture` gives its flows' comments.
std::string to_toml(const Draft& draft, const analysis::Analysis& capture);

}  // namespace rocelab::reproduce
