#pragma once

#include <array>

#include "fabric/lists.hpp"
#include "fabric/numbers.hpp"

namespace rocelab::fabric {

/// Flows whose paths are made of stretches of links. An AlltoAll has far fewer stretches than
/// flows, so that most of the work of sharing is done once for each stretch.
class FlowSet {
 public:
  using Stretch = std::uint32_t;
  /// No link may come twice in it. A stretch that is not needed is `none`.
  using Path = std::array<Stretch, 3>;
  static constexpr Stretch none = 0;
  /// The flows of an AlltoAll among this many take half a gigabyte.
  static constexpr std::uint32_t largest_alltoall = 4096;

  FlowSet() { stretches_.add({}); }

  Stretch add_stretch(std::span<const Link> links) {
    return links.empty() ? none : stretches_.add(links);
  }
  void reserve(std::size_t flows) { paths_.reserve(flows); }
  void add_flow(const Path& path) { paths_.push_back(path); }
  /// Call it after the last flow has been added, and before the set is shared out.
  void index() {
    members_.assign(stretches_.size(), [this](auto put) {
      for (std::uint32_t flow = 0; flow < paths_.size(); ++flow) {
        for (const Stretch stretch : paths_[flow]) {
          if (stretch != none) put(stretch, flow);
        }
      }
    });
  }

  const std::vector<Path>& paths() const { return paths_; }
  const Lists& stretches() const { return stretches_; }
  /// The flows of each stretch.
  const Lists& members() const { return members_; }

  template <typename Visit>
  void for_each_link(std::size_t flow, Visit visit) const {
    for (const Stretch stretch : paths_[flow]) {
      for (const Link link : stretches_[stretch]) visit(link);
    }
  }

 private:
  Lists stretches_;
  std::vector<Path> paths_;
  Lists members_;
};

}  // namespace rocelab::fabric
