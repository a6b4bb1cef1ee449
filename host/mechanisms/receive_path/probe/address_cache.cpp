#include <cmath>

#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/probe/page_writer.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "probing/lone_response.hpp"

// The experiment writes to a span of addresses that only ever grows, so that the receiver's cache
// holds nothing from outside it. Once WRITEs to random pages of the span start to miss, the share
// that miss gives the cache's size: see `fit_cache`.
namespace rocelab {
namespace {

constexpr std::uint64_t page_bytes = PageWriter::page_bytes;

std::uint64_t largest_cache_pages() {
  return std::get<Bytes>(trait::receiver_address_cache.range.high).count / page_bytes;
}

class CacheSearch {
 public:
  CacheSearch(ReceiverLink& link, std::uint64_t region_pages)
      : link_(link), writer_(link), region_pages_(region_pages) {}

  Measurement measure() {
    // The widest span is a quarter more than the largest cache. The fit also needs the region to be
    // wider than the span.
    const std::uint64_t widest = std::min(region_pages_, largest_cache_pages() / 4 * 5);
    const std::uint64_t widest_to_fit = std::min(widest, region_pages_ / 5 * 4);
    if (grow_until_misses(widest_to_fit)) return size_cache();

    // Noise can hide single misses, but not a burst of them.
    grow_to(widest);
    if (link_.rig().capabilities().direct_cable && writer_.lost_only_in_sweeps()) {
      give_up(
          "the receiver drops WRITEs to many pages at a pace that it sustains for one page, "
          "but its ACKs do not show where that starts");
    }
    const Measurement slows = is_slower_than_control(
        link_, [&](bool spread) { return writer_.time_random_burst(spread ? span_pages_ : 1); });
    if (slows.value == Value(Flag{true})) {
      if (widest == widest_to_fit) return size_cache();
      throw OutOfReach(
          fmt::format("WRITEs slow down over the receiver's whole buffer of {}, which is too small "
                      "to tell where "
                      "that starts",
                      to_text(Bytes{region_pages_ * page_bytes})));
    }
    require_fast_bursts(link_);
    if (widest >= largest_cache_pages()) return Measurement::exactly(Beyond{}, slows.evidence);
    return Measurement::at_least(Bytes{widest_to_fit * page_bytes}, slows.evidence);
  }

 private:
  void grow_to(std::uint64_t pages) {
    writer_.sweep(span_pages_, pages);
    span_pages_ = std::max(span_pages_, pages);
  }

  /// Whether the receiver's pages are larger than 4 KiB. Most first WRITEs to 4 KiB of the region
  /// then hit the cache.
  bool has_large_pages() {
    constexpr int tries = 16;
    int misses = 0;
    for (int index = 0; index < tries; ++index)
      misses += writer_.time_write(span_pages_++) > slow_latency_ ? 1 : 0;
    return misses < tries / 4;
  }

  /// Widens the span by an eighth at a time, up to `widest`, until it has more slow WRITEs than one
  /// page has. A few WRITEs screen each span, and many more confirm a suspicion.
  bool grow_until_misses(std::uint64_t widest) {
    constexpr std::uint64_t first_span = 128;
    constexpr std::size_t screening = 48;
    constexpr std::size_t confirming = 512;
    // This margin, in ns, is more than a cycle of any NIC's clock, and less than any miss.
    constexpr double margin = 40;
    const SpanLatencies hits = writer_.time_random_writes(1, confirming / 2);
    slow_latency_ = hits.quantile(0.8) + margin;
    // Whether the first share of slow WRITEs exceeds the second by this many standard errors.
    const auto exceeds = [](double share, double control, std::size_t count, double errors) {
      const double variance = share * (1 - share) + control * (1 - control);
      return share - control > errors * std::sqrt(variance / static_cast<double>(count));
    };
    while (span_pages_ < widest) {
      grow_to(std::min(widest, std::max(first_span, span_pages_ / 8 * 9)));
      const double share =
          writer_.time_random_writes(span_pages_, screening).share_above(slow_latency_);
      curve_.points.push_back({static_cast<double>(span_pages_ * page_bytes), share});
      if (!exceeds(share, hits.share_above(slow_latency_), screening, 1.2)) continue;
      const double control = writer_.time_random_writes(1, confirming).share_above(slow_latency_);
      if (exceeds(writer_.time_random_writes(span_pages_, confirming).share_above(slow_latency_),
                  control, confirming, 4))
        return true;
    }
    return false;
  }

  /// Fits the cache to the present span, and tests the fit on a span that is half as wide again.
  /// A cache that hashes its addresses, or evicts at random while it still has room, misses before
  /// it is full. Its fits then keep growing, and the span grows with them until two agree.
  Measurement size_cache() {
    constexpr std::size_t many = 6144;
    constexpr std::size_t few = 2048;
    constexpr int max_rounds = 14;
    // The fit needs all of the receiver's pages to be equally likely, so a span ends with a whole
    // one.
    const std::uint64_t step = has_large_pages() ? (2U << 20) / page_bytes : 1;
    const auto grow_to_whole_pages = [&](std::uint64_t pages) {
      grow_to(std::min(region_pages_ / 10 * 9, (pages + step - 1) / step * step));
    };
    grow_to_whole_pages(span_pages_);
    SpanLatencies narrower = writer_.time_random_writes(span_pages_, many);
    const SpanLatencies hits = writer_.time_random_writes(1, few);
    std::optional<double> lowest;
    for (int round = 0; round < max_rounds; ++round) {
      grow_to_whole_pages(span_pages_ / 2 * 3);
      // These passes fill the cache, and evict the pages of the whole region from the last round.
      for (int pass = 0; pass < (round > 0 ? 3 : 0); ++pass) writer_.sweep(0, span_pages_);
      SpanLatencies wider = writer_.time_random_writes(span_pages_, round > 0 ? many : few);
      const SpanLatencies region = writer_.time_random_writes(region_pages_, few);
      const std::optional<CacheCoverage> fit = fit_cache(hits, narrower, region);
      const std::optional<CacheCoverage> test = fit_cache(hits, wider, region);
      if (!fit || !test) give_up("the ACKs' times vary too much to tell a cache miss from a hit");
      lowest = std::min(fit->low, lowest.value_or(fit->low));
      if (fit->low > static_cast<double>(largest_cache_pages()))
        return Measurement::exactly(Beyond{}, writer_.evidence());
      if (fit->is_exceeded && fit->low > 0 && test->low <= fit->high && fit->low <= test->high) {
        Measurement size = result_of(*lowest, round > 0 ? *test : *fit);
        // Most WRITEs to the whole region miss.
        size.responses = {lone_response("a miss", "added_latency_ns",
                                        region.quantile(0.6) - hits.quantile(0.6),
                                        region.quantile(0.7) - hits.quantile(0.5))};
        return size;
      }
      narrower = std::move(wider);
    }
    give_up("WRITEs slow down over a wide span, but not as they would with a cache of one size");
  }

  Measurement result_of(double lowest, const CacheCoverage& coverage) const {
    const auto bytes_in = [](double pages) {
      return Bytes{static_cast<std::uint64_t>(std::llround(pages)) * page_bytes};
    };
    const double value = std::min(coverage.value, static_cast<double>(largest_cache_pages()));
    return {
        .value = bytes_in(value),
        .interval = {bytes_in(std::floor(std::min(lowest, value))), bytes_in(coverage.high + 1)},
        .evidence = writer_.evidence(),
        .curve = curve_};
  }

  [[noreturn]] void give_up(const std::string& reason) const {
    throw Unmeasurable(reason, if_device_is_cause(link_.rig(), Absence::unknown_behaviour), curve_);
  }

  ReceiverLink& link_;
  PageWriter writer_;
  std::uint64_t region_pages_;
  /// Every page below this has been written to.
  std::uint64_t span_pages_ = 0;
  /// A WRITE whose latency, in ns, is above this counts as slow.
  double slow_latency_ = 0;
  Curve curve_{"span_bytes", "slow_share"};
};

}  // namespace

/// Asks for a region of four times the largest cache, or the largest that the receiver offers.
Fingerprint measure_address_cache(Rig& receiver) {
  constexpr std::uint64_t fewest_pages = 256;
  std::uint64_t pages = std::min(4 * largest_cache_pages(),
                                 receiver.capabilities().largest_message.count / page_bytes);
  std::string refusal = "its largest message is smaller";
  std::optional<ReceiverLink> link;
  while (!link && pages >= fewest_pages) {
    try {
      link.emplace(receiver, Workload{.message_size = {pages * page_bytes}});
    } catch (const RunError& error) {
      throw_if_interrupted();
      refusal = error.what();
      // Only a refusal of the workload itself is worth another try.
      pages = dynamic_cast<const Unreachable*>(&error) != nullptr ? pages / 2 : 0;
    }
  }
  if (!link) {
    throw OutOfReach(fmt::format("the host offered no buffer of {} or more: {}",
                                 to_text(Bytes{fewest_pages * page_bytes}), refusal));
  }
  link->warm_up();
  require_empty_writes(*link);
  const Measurement span = CacheSearch(*link, pages).measure();
  link->finish();
  return {{trait::receiver_address_cache, span}};
}

}  // namespace rocelab
