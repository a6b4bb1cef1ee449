#include <cmath>

#include "common/error.hpp"
#include "common/interrupt.hpp"
#include "mechanisms/receive_path/probe/ack_latency.hpp"
#include "mechanisms/receive_path/probe/cache_fit.hpp"
#include "mechanisms/receive_path/probe/experiments.hpp"
#include "mechanisms/receive_path/traits.hpp"

// The experiment writes to a span of addresses that only ever grows, so that the receiver's cache
// holds nothing from outside it. Once WRITEs to random pages of the span start to miss, the share
// that miss gives the cache's size: see `fit_cache`.
namespace rocelab {
namespace {

/// The smallest page that a NIC translates. A larger page is simply written to several times.
constexpr std::uint64_t page_bytes = 4096;

std::uint64_t largest_cache_pages() {
  return std::get<Bytes>(trait::receiver_address_cache.range.high).count / page_bytes;
}

/// Rounds a span of 8 MiB or more up to whole 2 MiB pages, so that such pages are all equally
/// likely.
std::uint64_t whole_huge_pages(std::uint64_t pages) {
  constexpr std::uint64_t huge = (2U << 20) / page_bytes;
  return pages < 4 * huge ? pages : (pages + huge - 1) / huge * huge;
}

class CacheSearch {
 public:
  CacheSearch(ReceiverLink& link, std::uint64_t region_pages)
      : link_(link), region_pages_(region_pages) {}

  Measurement measure() {
    // The widest span is a quarter more than the largest cache. The fit also needs the region to be
    // wider than the span.
    const std::uint64_t widest = std::min(region_pages_, largest_cache_pages() / 4 * 5);
    const std::uint64_t widest_to_fit = std::min(widest, region_pages_ / 5 * 4);
    if (grow_until_misses(widest_to_fit)) return size_cache();

    // Noise can hide single misses, but not a burst of them.
    grow_to(widest);
    const Measurement slows = is_slower_than_control(link_, [&](bool spread) {
      WriteBurst writes(link_);
      for (std::size_t index = 0; index < burst_packets_; ++index)
        writes.add(0, random_offset(spread ? span_pages_ : 1));
      return writes.send();
    });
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
  std::uint64_t random_offset(std::uint64_t pages) { return random_.next() % pages * page_bytes; }

  /// Writes once to each page from `first` to the end of the span.
  void write_pages_from(std::uint64_t first) {
    while (first < span_pages_) {
      const std::uint64_t end = std::min(span_pages_, first + burst_packets_);
      const auto burst = [&] {
        WriteBurst writes(link_);
        for (std::uint64_t page = first; page < end; ++page) writes.add(0, page * page_bytes);
        return writes.send(/*rest=*/1us);
      };
      if (link_.retry_on_loss(burst)) {
        first = end;
      } else if (burst_packets_ > WriteBurst::min_packets) {
        burst_packets_ /= 2;
      } else {
        link_.give_up_on_loss();
      }
    }
  }

  void grow_to(std::uint64_t pages) {
    write_pages_from(std::exchange(span_pages_, std::max(span_pages_, pages)));
  }

  /// Times WRITEs to random pages, one at a time, so that it does not matter how many misses the
  /// receiver can overlap. A miss may delay only the packets behind it, so the ACK that is timed is
  /// that of an empty WRITE that follows at once.
  SpanLatencies time_writes(std::uint64_t pages, std::size_t count) {
    SpanLatencies timed{.pages = pages};
    while (timed.latencies.size() < count) {
      std::optional<Sample> latency = link_.retry_on_loss([&] {
        WriteBurst writes(link_);
        writes.add(0, random_offset(pages));
        writes.add_empty(0);
        return writes.send(/*rest=*/1us);
      });
      if (!latency) link_.give_up_on_loss();
      timed.latencies.push_back(std::chrono::duration<double, std::nano>(latency->low).count());
      if (timed.latencies.size() == count) evidence_ = std::move(latency->evidence);
    }
    return timed;
  }

  /// Widens the span by an eighth at a time, up to `widest`, until it has more slow WRITEs than one
  /// page has. A few WRITEs screen each span, and many more confirm a suspicion.
  bool grow_until_misses(std::uint64_t widest) {
    constexpr std::uint64_t first_span = 128;
    constexpr std::size_t screening = 48;
    constexpr std::size_t confirming = 512;
    // This margin, in ns, is more than a cycle of any NIC's clock, and less than any miss.
    constexpr double margin = 40;
    const SpanLatencies hits = time_writes(1, confirming / 2);
    const double slow = hits.quantile(0.8) + margin;
    // Whether the first share of slow WRITEs exceeds the second by this many standard errors.
    const auto exceeds = [](double share, double control, std::size_t count, double errors) {
      const double variance = share * (1 - share) + control * (1 - control);
      return share - control > errors * std::sqrt(variance / static_cast<double>(count));
    };
    while (span_pages_ < widest) {
      grow_to(std::min(widest, whole_huge_pages(std::max(first_span, span_pages_ / 8 * 9))));
      const double share = time_writes(span_pages_, screening).share_above(slow);
      curve_.points.push_back({static_cast<double>(span_pages_ * page_bytes), share});
      if (!exceeds(share, hits.share_above(slow), screening, 1.2)) continue;
      const double control = time_writes(1, confirming).share_above(slow);
      if (exceeds(time_writes(span_pages_, confirming).share_above(slow), control, confirming, 4))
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
    constexpr int max_rounds = 8;
    SpanLatencies narrower = time_writes(span_pages_, many);
    const SpanLatencies hits = time_writes(1, few);
    std::optional<double> lowest;
    for (int round = 0; round < max_rounds; ++round) {
      grow_to(std::min(region_pages_ / 10 * 9, whole_huge_pages(span_pages_ / 2 * 3)));
      // These passes fill the cache, and evict the pages of the whole region from the last round.
      for (int pass = 0; pass < (round > 0 ? 3 : 0); ++pass) write_pages_from(0);
      SpanLatencies wider = time_writes(span_pages_, round > 0 ? many : few);
      const SpanLatencies region = time_writes(region_pages_, few);
      const std::optional<CacheCoverage> fit = fit_cache(hits, narrower, region);
      const std::optional<CacheCoverage> test = fit_cache(hits, wider, region);
      if (!fit || !test) give_up("the ACKs' times vary too much to tell a cache miss from a hit");
      lowest = std::min(fit->low, lowest.value_or(fit->low));
      if (fit->low > static_cast<double>(largest_cache_pages()))
        return Measurement::exactly(Beyond{}, evidence_);
      if (fit->is_exceeded && fit->low > 0 && test->low <= fit->high && fit->low <= test->high)
        return result_of(*lowest, round > 0 ? *test : *fit);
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
        .evidence = evidence_,
        .curve = curve_};
  }

  [[noreturn]] void give_up(const std::string& reason) const {
    throw Unmeasurable(reason, if_device_is_cause(link_.rig(), Absence::unknown_behaviour), curve_);
  }

  ReceiverLink& link_;
  std::uint64_t region_pages_;
  /// Every page below this has been written to.
  std::uint64_t span_pages_ = 0;
  std::size_t burst_packets_ = WriteBurst::max_packets;
  Curve curve_{"span_bytes", "slow_share"};
  std::vector<Evidence> evidence_;
  Random random_{2};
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
  const Measurement span = CacheSearch(*link, pages).measure();
  link->finish();
  return {{trait::receiver_address_cache, span}};
}

}  // namespace rocelab
