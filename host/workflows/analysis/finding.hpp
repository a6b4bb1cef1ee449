#pragma once

#include <initializer_list>

#include "common/text.hpp"
#include "wire/psn.hpp"
#include "workflows/analysis/frame_time.hpp"

namespace rocelab::analysis {

/// The kinds of finding, in order of falling severity. The findings of an Analysis are sorted, and
/// its flows are ranked, by this order.
enum class FindingKind : std::uint8_t {
  throughput_collapse,
  unfairness,
  latency_inflation,
  pause_storm,
  connection_rejected,
  connection_unanswered,
  wrong_udp_port,
  fatal_nak,
  no_answer,
  psn_reuse,
  go_back_0,
  loss,
  reordering,
  nak_recovery,
  read_recovery,
  timeout_recovery,
  spurious_resend,
  rnr,
  time_paused,
  dscp_rewritten,
  ecn_cleared,
  marks_without_cnps,
  cnps_without_slowdown,
  bad_icrc,
};

inline constexpr std::size_t finding_kind_count =
    static_cast<std::size_t>(FindingKind::bad_icrc) + 1;

/// An index into Analysis::hops.
using HopIndex = std::uint32_t;

std::string name_of(FindingKind kind);
Words names_of(const std::vector<FindingKind>& kinds);

/// Whether a packet was lost before or after it would pass the capture point.
enum class LossSide : std::uint8_t { unknown, before, after };

/// The count, range and mean of a set of delays.
struct Delays {
  std::uint64_t count = 0;
  Duration min_delay = Duration::max();
  Duration max_delay{};
  double total_ps = 0;

  void add(std::optional<Duration> delay);
  void add(const Delays& others);
  std::optional<Duration> mean() const;
};

/// All occurrences of one kind of problem on one flow, host or port.
struct Finding {
  static constexpr std::size_t max_frames = 24;

  FindingKind kind = FindingKind::loss;
  LossSide side = LossSide::unknown;
  /// The hop between two taps where it happened, if that is known.
  std::optional<HopIndex> hop;
  /// The AETH syndrome of a fatal NAK or an RNR NAK.
  std::uint8_t syndrome = 0;
  /// Whether all the lost packets were responses, which travel from the responder.
  bool of_responses = false;
  std::uint64_t count = 0;
  /// The frame numbers of the first few occurrences, in ascending order.
  std::vector<std::uint64_t> frames;
  /// The PSN of the first occurrence.
  std::optional<Psn> psn;
  /// The time from the first packet after a PSN gap to the NAK.
  Delays nak_delay;
  /// For recoveries, the time from the cause of a retransmission to the retransmission.
  Delays delay;

  /// An index into Analysis::flows.
  std::optional<std::size_t> flow;
  /// The sentence that reports the finding.
  std::string text;
  /// A Wireshark display filter that shows `frames` and the related frames between them.
  std::string filter;

  /// Records one more occurrence, with the frames that show it and its PSN.
  Finding& note(std::initializer_list<FrameTime> times, std::optional<Psn> at_psn = {});
  /// The mean time from a PSN gap to the retransmission: `nak_delay` plus `delay`. Each of those
  /// depends on the position of the capture point, but their sum does not.
  std::optional<Duration> recovery_time() const;
};

/// Holds one Finding for each kind, side and hop.
class Findings {
 public:
  Finding& of(FindingKind kind, LossSide side = LossSide::unknown,
              std::optional<HopIndex> hop = {});
  std::vector<Finding>& all() { return all_; }

 private:
  std::vector<Finding> all_;
};

/// The sentence that reports a finding. Kinds that need more than the Finding's fields already have
/// their `text`, which is returned unchanged.
std::string describe(const Finding& finding);
/// "once", or for example "3 times".
std::string times_text(std::uint64_t count);

}  // namespace rocelab::analysis
