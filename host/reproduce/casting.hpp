#pragma once

#include "reproduce/draft.hpp"
#include "reproduce/stage.hpp"

namespace rocelab::reproduce {

/// Flows that do the same work, by which those of two captures can be matched.
struct Sort {
  Verb verb = Verb::write;
  Bytes message_size;
  unsigned dscp = 0;

  static Sort of(const analysis::Flow& flow) {
    return {flow.verb, flow.message_size, static_cast<unsigned>(flow.traffic_class >> 2)};
  }
  friend auto operator<=>(const Sort&, const Sort&) = default;
};

/// The capture's flows that a stage has room for, and the times that they share.
struct Cast {
  /// By their places in the capture, those of the worst troubled responder first.
  std::vector<std::size_t> flows;
  /// Ascending; and that one first.
  std::vector<IpAddress> requesters;
  std::vector<IpAddress> responders;
  std::size_t left_out = 0;
  /// From the first request, or from a pause that held that back.
  analysis::Span span;
  Time first_request;

  bool has(std::size_t flow) const;
  /// As a scenario counts time.
  Duration offset_of(Time time) const { return std::max(time - span.from, Duration::zero()); }
};

/// Throws InputError if the capture has no flow that can be played.
Cast cast_for(const analysis::Analysis& capture, const Stage& stage);

/// One strand for each of the cast's flows, with nothing that holds it back. `turn` chooses which
/// of several devices stands for which host.
std::vector<Strand> strands_of(const analysis::Analysis& capture, const Cast& cast,
                               const Stage& stage, Play play, std::size_t turn);

}  // namespace rocelab::reproduce
