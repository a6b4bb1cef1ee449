#pragma once

#include <array>

#include "fabric/packed_lists.hpp"
#include "fabric/types.hpp"

namespace rocelab::fabric {

/// A set of flows whose paths are built from shared segments, each a sequence of links. An AlltoAll
/// has far fewer segments than flows, so computing rates by segment saves most of the work.
class FlowSet {
 public:
  using Segment = std::uint32_t;
  /// Up to three segments; unused entries are `none`. A path must not contain a link twice.
  using Path = std::array<Segment, 3>;
  static constexpr Segment none = 0;
  /// The size limit for a job. The flows of an AlltoAll among this many GPUs take half a gigabyte.
  static constexpr std::uint32_t max_alltoall_gpus = 4096;

  // Segment 0 is `none`, and has no links.
  FlowSet() { segments_.add({}); }

  Segment add_segment(std::span<const Link> links) {
    return links.empty() ? none : segments_.add(links);
  }
  void reserve(std::size_t flows) { paths_.reserve(flows); }
  void add_flow(const Path& path) { paths_.push_back(path); }
  /// Builds `members`. Call this after adding the last flow, and before computing rates.
  void build_index() {
    members_.assign(segments_.size(), [this](auto put) {
      for (std::uint32_t flow = 0; flow < paths_.size(); ++flow) {
        for (const Segment segment : paths_[flow]) {
          if (segment != none) put(segment, flow);
        }
      }
    });
  }

  const std::vector<Path>& paths() const { return paths_; }
  const PackedLists& segments() const { return segments_; }
  /// For each segment, the flows that use it.
  const PackedLists& members() const { return members_; }

  template <typename Visit>
  void for_each_link(std::size_t flow, Visit visit) const {
    for (const Segment segment : paths_[flow]) {
      for (const Link link : segments_[segment]) visit(link);
    }
  }

 private:
  PackedLists segments_;
  std::vector<Path> paths_;
  PackedLists members_;
};

}  // namespace rocelab::fabric
