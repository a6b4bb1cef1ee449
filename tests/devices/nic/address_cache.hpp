#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <unordered_map>
#include <utility>
#include <vector>

#include "clock.hpp"
#include "settings.hpp"

namespace independent_nic {

/// The NIC's cache of address translations, one for each page. A page's low bits choose its set.
class AddressCache {
 public:
  explicit AddressCache(const PipelineSettings& settings)
      : eviction_(settings.cache_eviction),
        page_size_(static_cast<std::uint64_t>(settings.page_size)),
        ways_(static_cast<std::size_t>(settings.cache_ways > 0 ? settings.cache_ways
                                                               : settings.cache_entries)),
        sets_(ways_ == 0 ? 0 : static_cast<std::size_t>(settings.cache_entries) / ways_) {}

  /// Returns whether the page was cached, which it is afterwards. With no sets, every page is.
  bool look_up(std::uint64_t address, Random& random) {
    if (sets_.empty()) return true;
    const std::uint64_t page = address / page_size_;
    Set& set = sets_[page % sets_.size()];
    if (const auto found = entries_.find(page); found != entries_.end()) {
      if (eviction_ == Eviction::lru)
        set.by_age.splice(set.by_age.end(), set.by_age, found->second);
      return true;
    }
    if (set.ways.size() < ways_) {
      set.ways.push_back(set.by_age.insert(set.by_age.end(), page));
      entries_.emplace(page, set.ways.back());
      return false;
    }
    auto victim = set.by_age.begin();
    if (eviction_ == Eviction::random)
      victim = set.ways[static_cast<std::size_t>(random.below(static_cast<std::int64_t>(ways_)))];
    auto node = entries_.extract(*victim);
    node.key() = *victim = page;
    entries_.insert(std::move(node));
    set.by_age.splice(set.by_age.end(), set.by_age, victim);
    return false;
  }

 private:
  using Entry = std::list<std::uint64_t>::iterator;

  struct Set {
    /// The pages, with the next to be evicted first.
    std::list<std::uint64_t> by_age;
    std::vector<Entry> ways;
  };

  Eviction eviction_;
  std::uint64_t page_size_;
  std::size_t ways_;
  std::vector<Set> sets_;
  std::unordered_map<std::uint64_t, Entry> entries_;
};

}  // namespace independent_nic
