#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "analysis/moment.hpp"
#include "wire/psn.hpp"

namespace rocelab::analysis {

/// The gravest first. Those up to `no_answer` are harm in themselves.
enum class Kind : std::uint8_t {
  throughput_collapse,
  unfairness,
  latency_inflation,
  pause_storm,
  fatal_nak,
  no_answer,
  go_back_0,
  loss,
  nak_recovery,
  read_recovery,
  timeout_recovery,
  spurious_resend,
  rnr,
  marks_without_cnps,
  cnps_without_slowdown,
  bad_icrc,
};

std::string name_of(Kind kind);

/// Where a packet was lost, on its own way past the capture point.
enum class Side : std::uint8_t { unknown, before, after };

struct Delays {
  std::uint64_t count = 0;
  Duration least = Duration::max();
  Duration most{};
  double total_ps = 0;

  void add(std::optional<Duration> delay);
  void add(const Delays& others);
  std::optional<Duration> mean() const;
};

/// All that one flow, host or port did of one kind.
struct Finding {
  static constexpr std::size_t most_frames = 24;

  Kind kind = Kind::loss;
  Side side = Side::unknown;
  /// Of a fatal NAK or an RNR NAK.
  std::uint8_t syndrome = 0;
  std::uint64_t count = 0;
  /// Those of the first few times, ascending.
  std::vector<std::uint64_t> frames;
  std::optional<Psn> psn;
  /// From the first packet past a gap to the NAK; and from what prompted a resend to the resend.
  Delays nak_delay;
  Delays delay;

  /// Its place in the list of flows.
  std::optional<std::size_t> flow;
  std::string text;
  /// For Wireshark. It shows `frames`, and what lies between them.
  std::string filter;

  /// Counts one more.
  Finding& seen(std::initializer_list<Moment> moments, std::optional<Psn> at = {});
};

/// Holds one Finding for each kind and side.
class Findings {
 public:
  Finding& of(Kind kind, Side side = Side::unknown);
  std::vector<Finding>& all() { return all_; }
  const std::vector<Finding>& all() const { return all_; }

 private:
  std::vector<Finding> all_;
};

/// For the kinds that one flow's own packets show, whose figures are in the Finding.
std::string describe(const Finding& finding);

}  // namespace rocelab::analysis
