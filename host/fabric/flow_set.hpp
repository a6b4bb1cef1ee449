#pragma once

#include <array>
#include <span>

#include "fabric/torus.hpp"

namespace rocelab::fabric {

/// Lists of numbers, stored end to end.
class Lists {
 public:
  std::uint32_t size() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
  std::span<const std::uint32_t> operator[](std::size_t index) const {
    return {items_.data() + starts_[index], items_.data() + starts_[index + 1]};
  }
  std::uint32_t add(std::span<const std::uint32_t> list) {
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(static_cast<std::uint32_t>(items_.size()));
    return size() - 1;
  }

  /// Makes `count` lists. `each(put)` is called twice, and must call `put(list, item)` alike.
  template <typename Each>
  void assign(std::size_t count, Each each) {
    starts_.assign(count + 2, 0);
    each([this](std::uint32_t list, std::uint32_t /*item*/) { ++starts_[list + 2]; });
    for (std::size_t index = 2; index < starts_.size(); ++index)
      starts_[index] += starts_[index - 1];
    items_.resize(starts_.back());
    each([this](std::uint32_t list, std::uint32_t item) { items_[starts_[list + 1]++] = item; });
    starts_.pop_back();
  }

 private:
  std::vector<std::uint32_t> starts_{0};
  std::vector<std::uint32_t> items_;
};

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
