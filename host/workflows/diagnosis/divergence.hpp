#pragma once

#include "common/units.hpp"
#include "wire/frame.hpp"

// Finds the first place at which the frames of a faulty run part from those of a sound one.
namespace rocelab {

/// The frames of one run, as a tap saw them.
class TappedRun {
 public:
  struct Entry {
    Time time;
    /// The frame, or only its headers once the recording has grown large.
    Frame bytes;
    std::size_t length = 0;
    std::optional<ParsedFrame> parsed;
  };

  /// Frames past the first half million are dropped.
  void add(Time first_bit, Octets frame);
  const std::vector<Entry>& frames() const { return frames_; }

 private:
  std::vector<Entry> frames_;
  std::size_t bytes_ = 0;
};

struct Divergence {
  /// The frame's number from 1, and its time from the first frame.
  std::size_t frame = 0;
  Duration time{};
  /// What that frame is, and what the sound run has in its place, as a sentence.
  std::string description;
};

/// Two devices never agree frame for frame, so this compares only what a run's progress depends on:
/// signs of trouble, such as NAKs and retransmissions, and the times of new payload packets. A gap
/// under `least_stall` is taken for noise. Returns nothing if the two runs are alike in those.
std::optional<Divergence> first_divergence(const TappedRun& faulty, const TappedRun& sound,
                                           Duration least_stall);

}  // namespace rocelab
