#include "workflows/analysis/analyzer.hpp"

#include <filesystem>

#include "workflows/analysis/alignment/aligner.hpp"
#include "workflows/analysis/frame_tally.hpp"
#include "workflows/analysis/packet_analyzer.hpp"
#include "workflows/analysis/warnings.hpp"

namespace rocelab::analysis {
namespace {

/// Whether a result that was found without alignment has any sign of several taps, several clocks,
/// a second run or a wrong pairing. A false alarm costs only time.
bool has_signs_of_misalignment(const Analysis& found, const Doubts& doubts) {
  const auto has_flow = [&](bool Flow::* seen) {
    return std::ranges::any_of(found.flows, [&](const Flow& flow) {
      return flow.service == Service::rc && !(flow.*seen);
    });
  };
  const bool has_guess =
      std::ranges::count(found.connections, Pairing::guess, &Connection::pairing) > 0;
  return doubts.has_several_taps || doubts.stale_answers + doubts.out_of_sequence > 0 ||
         found.capture.clock.back > 0 ||
         found.sum_of(FindingKind::timeout_recovery).delay.max_delay >= 1s ||
         (found.capture.doubled > 0 && (!found.findings.empty() || found.totals.cnps > 0)) ||
         16 * (found.capture.doubled + found.totals.retransmitted) > found.roce_frames ||
         (has_flow(&Flow::requests_seen) && has_flow(&Flow::answers_seen)) ||
         (has_guess && (!found.findings.empty() || found.totals.missed_by_capture > 0));
}

}  // namespace

/// Each frame is decoded and counted, then aligned if that is wanted, and then analysed as a
/// packet.
class Analyzer::Stages {
 public:
  explicit Stages(AnalyzerOptions options)
      : packets_(result_, tally_.resolution(), options.link_rate, std::move(options.observer)) {
    if (options.aligns)
      aligner_.emplace(std::move(options.file_names),
                       std::bind_front(&PacketAnalyzer::add, &packets_));
  }

  void add(const CapturedFrame& captured) {
    const Dissection frame = dissect(captured);
    tally_.add(captured.since_epoch, frame);
    if (aligner_) {
      aligner_->add(result_.frames, captured, frame,
                    std::chrono::duration_cast<Stamp>(tally_.resolution()));
    } else {
      // Each file that overlaps another in time has its own value above the interface's index.
      has_overlapping_files_ =
          has_overlapping_files_ || captured.origin != captured.interface_index();
      packets_.add(result_.frames, captured.since_epoch, frame, no_hindsight_);
    }
  }

  Analysis finish(const CaptureSummary& summary) {
    result_.capture.dropped_by_capturer = summary.dropped;
    result_.warnings = summary.warnings;
    if (aligner_) aligner_->finish(result_);
    const Doubts doubts = packets_.finish();
    add_warnings(result_, doubts);
    needs_alignment_ = has_overlapping_files_ || has_signs_of_misalignment(result_, doubts);
    return std::move(result_);
  }

  bool needs_alignment() const { return needs_alignment_; }

 private:
  Analysis result_;
  FrameTally tally_{result_};
  PacketAnalyzer packets_;
  std::optional<Aligner> aligner_;
  const Hindsight no_hindsight_;
  bool has_overlapping_files_ = false;
  bool needs_alignment_ = false;
};

Analyzer::Analyzer(AnalyzerOptions options)
    : stages_(std::make_unique<Stages>(std::move(options))) {}
Analyzer::~Analyzer() = default;

void Analyzer::add(const CapturedFrame& frame) { stages_->add(frame); }
Analysis Analyzer::finish(const CaptureSummary& summary) { return stages_->finish(summary); }
bool Analyzer::needs_alignment() const { return stages_->needs_alignment(); }

Analysis analyze(const Words& paths, AnalyzerOptions options) {
  const auto read = [&](Analyzer& analyzer) {
    return analyzer.finish(
        read_captures(paths, [&](const CapturedFrame& frame) { analyzer.add(frame); }));
  };
  // A pipe cannot be read twice, and an observer must see each packet only once.
  const bool can_read_twice =
      !options.observer && std::ranges::all_of(paths, [](const std::string& path) {
        std::error_code error;
        return path != "-" && std::filesystem::is_regular_file(path, error);
      });
  if (can_read_twice) {
    Analyzer quick({.link_rate = options.link_rate, .aligns = false});
    Analysis found = read(quick);
    if (!quick.needs_alignment()) return found;
  }
  for (const std::string& path : paths)
    options.file_names.push_back(path == "-" ? "standard input" : path);
  Analyzer thorough(std::move(options));
  return read(thorough);
}

}  // namespace rocelab::analysis
