#pragma once

#include "workflows/analysis/alignment/path.hpp"
#include "workflows/analysis/analysis.hpp"

namespace rocelab::analysis {

/// Compares the copies of each packet, to learn what happened to it between one tap and the next.
class HopRecorder {
 public:
  /// `file_names` name the taps.
  explicit HopRecorder(Words file_names) : file_names_(std::move(file_names)) {}

  /// Orders the path's taps along the packets' way. Call this for each window, once the taps of the
  /// path and of its reverse have been matched. `resolution` is that of the timestamps.
  void order_taps(const Path& path, Stamp resolution);
  /// Records the differences between a leader's copies, and merges them into the leader. It keeps
  /// the traffic class with which it was sent, and has a CE mark or a wrong ICRC if any copy has.
  void merge_copies(Window& window, SightingIndex leader);

  std::vector<Hop> finish();

 private:
  struct HopState {
    /// The packets that only the tap which is taken to be upstream saw marked.
    std::uint64_t marks_backwards = 0;
    /// The range of the lags. Its bounds close in slowly, to forget how the taps' clocks have
    /// drifted.
    Stamp last_stamp{};
    std::chrono::duration<double, std::nano> floor{};
    std::chrono::duration<double, std::nano> ceiling{};
  };
  /// A hop of one path, between the taps with these indices.
  struct Link {
    std::size_t from = 0;
    std::size_t to = 0;
    HopIndex hop = 0;
    /// Whether `from` is known to be the upstream tap.
    bool order_is_certain = false;
  };
  struct Layout {
    /// Upstream first.
    std::vector<Link> links;
    /// The taps' indices, upstream first.
    std::vector<std::size_t> taps;
    /// The newest stamp of the reverse path, on its earliest tap's clock.
    Stamp last_answer = Stamp::min();
  };

  /// Null for a tap that lacks the packet.
  using CopiesByTap = std::array<const Sighting*, Path::max_taps>;

  /// The hop after which no tap saw the packet intact, if there is one.
  static std::optional<HopIndex> find_vanishing(const Sighting& packet, const CopiesByTap& seen,
                                                const Layout& layout);
  std::string name_of(const Path& path, const Tap& tap) const;
  HopIndex hop_between(const Path& path, std::size_t from, std::size_t to);
  void compare(const Sighting& before, const Sighting& after, const Link& link);

  Words file_names_;
  std::map<const Path*, Layout> layouts_;
  std::map<std::tuple<const Path*, std::size_t, std::size_t>, HopIndex> indices_;
  std::vector<Hop> hops_;
  /// One for each of `hops_`.
  std::vector<HopState> states_;
};

}  // namespace rocelab::analysis
