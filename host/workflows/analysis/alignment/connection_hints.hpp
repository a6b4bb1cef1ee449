#pragma once

#include "workflows/analysis/alignment/path.hpp"

// What later frames tell about the connection that a packet belongs to. `packets` are always a
// window's leaders, in the order of their times.
namespace rocelab::analysis {

/// Finds where a program has been run again on the same QP numbers. Its first request looks like a
/// retransmission after a timeout, but the answer has an MSN that starts anew.
class RunDetector {
 public:
  /// Sets Hindsight::starts_new_run.
  void mark_new_runs(Window& window, const std::vector<SightingIndex>& packets) const;
  /// Takes each packet that leaves the window.
  void release(const Sighting& packet);

 private:
  /// The latest request and the latest answer in one direction.
  struct Progress {
    std::optional<Stamp> request_time;
    Psn request_psn;
    std::uint16_t udp_port = 0;
    /// The PSN of the first request of the current run.
    Psn first_psn;
    std::optional<Stamp> answer_time;
    Psn answer_psn;
    std::uint32_t msn = 0;
    bool msn_has_moved = false;
  };

  struct Candidate {
    Sighting* request = nullptr;
    bool repeats_whole_run = false;
    bool has_new_port = false;
  };

  /// Marks the candidate if `answer`, which ends a `silence`, shows that it starts a new run.
  static void judge(const Candidate& candidate, const Packet& answer, const Progress& before,
                    Stamp silence);
  static void advance(std::vector<Progress>& all, const Sighting& packet);

  /// Indexed by Sighting::direction.
  std::vector<Progress> released_;
};

/// Sets Hindsight::answers_qp. QPs that share their UDP port and their PSNs can be told apart only
/// by what happens to them later: which one is NAKed and retransmits, and where and when each one
/// ends.
void suggest_pairs(Window& window, const std::vector<SightingIndex>& packets);

}  // namespace rocelab::analysis
