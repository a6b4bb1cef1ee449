#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"

namespace rocelab {
namespace {

constexpr std::uint64_t page_bytes = 4096;
/// The number of WRITEs in each timed burst.
constexpr std::uint64_t timed_pages = 96;

/// Writes to the pages of an address span in a cycle. If the span is larger than the receiver's
/// address translation cache, every such WRITE misses an LRU cache.
class PageCycle {
 public:
  PageCycle(ReceiverLink& link, std::uint64_t pages) : link_(link), page_count_(pages) {}

  /// Writes to every page once, so that each later WRITE goes to the least recently used page.
  void fill() {
    for (std::uint64_t pages_left = page_count_; pages_left > 0;) {
      const std::uint64_t count = std::min<std::uint64_t>(pages_left, WriteBurst::max_packets);
      if (!link_.retry_on_loss([&] { return advance(count); })) link_.give_up_on_loss();
      pages_left -= count;
    }
  }

  /// Writes to the next `count` pages, and returns the ACK latency.
  std::optional<Sample> advance(std::uint64_t count) {
    WriteBurst writes(link_);
    for (std::uint64_t step = 1; step <= count; ++step)
      writes.add(0, (newest_page_ + step) % page_count_ * page_bytes);
    std::optional<Sample> latency = writes.send();
    if (latency) newest_page_ = (newest_page_ + count) % page_count_;
    return latency;
  }

  /// Writes `count` times to the most recent page, as a control. This leaves the LRU order
  /// unchanged.
  std::optional<Sample> repeat(std::uint64_t count) {
    WriteBurst writes(link_);
    for (std::uint64_t step = 0; step < count; ++step) writes.add(0, newest_page_ * page_bytes);
    return writes.send();
  }

 private:
  ReceiverLink& link_;
  std::uint64_t page_count_;
  std::uint64_t newest_page_ = 0;
};

/// Returns a Flag that says whether WRITEs spread over `pages` pages are slower than WRITEs to one.
Measurement slows_over(ReceiverLink& link, std::uint64_t pages) {
  PageCycle cycle(link, pages);
  cycle.fill();
  return is_slower_than_control(link, 10us, [&](bool spread) {
    return spread ? cycle.advance(timed_pages) : cycle.repeat(timed_pages);
  });
}

/// Tries three growing spans until one is slow, and then bisects to 2.5%. Small spans come first,
/// because a trial costs one frame for each page.
Measurement search_cache_span(ReceiverLink& link, std::uint64_t max_pages) {
  std::uint64_t max_fast_pages = 0;
  std::optional<std::uint64_t> min_slow_pages;
  std::vector<Evidence> evidence;
  Curve curve{"span_bytes", "slows"};
  const auto try_span = [&](std::uint64_t pages) {
    Measurement found = slows_over(link, pages);
    const bool slow = found.value == Value(Flag{true});
    curve.points.push_back({static_cast<double>(pages * page_bytes), slow ? 1.0 : 0.0});
    if (slow || !min_slow_pages) evidence = std::move(found.evidence);
    if (slow) {
      min_slow_pages = pages;
    } else {
      max_fast_pages = pages;
    }
  };
  for (const std::uint64_t pages : {max_pages / 128, max_pages / 11, max_pages}) {
    if (!min_slow_pages) try_span(pages);
  }
  if (!min_slow_pages) {
    require_fast_bursts(link);
    return Measurement::exactly(Beyond{}, evidence);
  }
  while (*min_slow_pages - max_fast_pages > std::max<std::uint64_t>(max_fast_pages / 40, 1))
    try_span((max_fast_pages + *min_slow_pages) / 2);
  std::ranges::sort(curve.points);
  const Bytes low{max_fast_pages * page_bytes};
  const Bytes high{*min_slow_pages * page_bytes - 1};
  return {.value = Bytes{(max_fast_pages + *min_slow_pages) / 2 * page_bytes},
          .interval = {low, high},
          .evidence = evidence,
          .curve = curve};
}

}  // namespace

/// Searches for the widest address span over which small WRITEs are as fast as WRITEs to one page.
/// The widest span tried is one page more than the largest address_cache that a receiver can have.
Fingerprint measure_address_cache(Rig& receiver) {
  constexpr Trait trait = trait::receiver_address_cache;
  const std::uint64_t pages = std::get<Bytes>(declaration(trait).range.high).count / page_bytes + 1;
  const Bytes buffer{pages * page_bytes};
  std::optional<ReceiverLink> link;
  try {
    link.emplace(receiver, Workload{.message_size = buffer});
  } catch (const RunError& error) {
    throw_if_interrupted();
    throw OutOfReach(
        fmt::format("the host offered no buffer of {}: {}", to_text(buffer), error.what()));
  }
  link->warm_up();
  const Measurement span = search_cache_span(*link, pages);
  link->finish();
  return {{trait, span}};
}

}  // namespace rocelab
