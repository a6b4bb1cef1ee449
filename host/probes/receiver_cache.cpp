#include <cmath>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "probes/experiments.hpp"
#include "probes/receiver_strain.hpp"

namespace rocelab {
namespace {

constexpr std::uint64_t page_bytes = 4096;
/// In a volley that is timed.
constexpr std::uint64_t timed_pages = 96;

/// Writes to one page after another, round and round a span.
class Cycle {
 public:
  Cycle(ReceiverLink& link, std::uint64_t pages) : link_(link), pages_(pages) {}

  /// Goes round once, so that every later WRITE is to the page that has waited longest.
  void fill() {
    for (std::uint64_t left = pages_; left > 0;) {
      const std::uint64_t count = std::min<std::uint64_t>(left, Volley::most_packets);
      if (!link_.despite_loss([&] { return go_on(count); })) link_.give_up_on_loss();
      left -= count;
    }
  }

  std::optional<Sample> go_on(std::uint64_t count) {
    Volley volley(link_);
    for (std::uint64_t step = 1; step <= count; ++step)
      volley.add(0, (newest_ + step) % pages_ * page_bytes);
    std::optional<Sample> lag = volley.fire();
    if (lag) newest_ = (newest_ + count) % pages_;
    return lag;
  }

  /// Writes to the newest page alone, which changes the age of no other.
  std::optional<Sample> stay(std::uint64_t count) {
    Volley volley(link_);
    for (std::uint64_t step = 0; step < count; ++step) volley.add(0, newest_ * page_bytes);
    return volley.fire();
  }

 private:
  ReceiverLink& link_;
  std::uint64_t pages_;
  std::uint64_t newest_ = 0;
};

Measurement slows_over(ReceiverLink& link, std::uint64_t pages) {
  Cycle cycle(link, pages);
  cycle.fill();
  return lags_more(link, 10us, [&](bool spread) {
    return spread ? cycle.go_on(timed_pages) : cycle.stay(timed_pages);
  });
}

/// A span costs a frame for each page, so the search starts with small ones. The last is one page
/// more than the trait's range.
Measurement search(ReceiverLink& link, std::uint64_t most_pages) {
  std::uint64_t fits = 0;
  std::optional<std::uint64_t> slows;
  std::vector<Evidence> evidence;
  Curve curve{"span_bytes", "slows"};
  const auto try_out = [&](std::uint64_t pages) {
    Measurement found = slows_over(link, pages);
    const bool slow = found.value == Value(Flag{true});
    curve.points.push_back({static_cast<double>(pages * page_bytes), slow ? 1.0 : 0.0});
    if (slow || !slows) evidence = std::move(found.evidence);
    if (slow) {
      slows = pages;
    } else {
      fits = pages;
    }
  };
  for (const std::uint64_t pages : {most_pages / 128, most_pages / 11, most_pages}) {
    if (!slows) try_out(pages);
  }
  if (!slows) {
    require_dense_volleys(link);
    return Measurement::exactly(Beyond{}, evidence);
  }
  while (*slows - fits > std::max<std::uint64_t>(fits / 40, 1)) try_out((fits + *slows) / 2);
  std::ranges::sort(curve.points);
  const Bytes low{fits * page_bytes};
  const Bytes high{*slows * page_bytes - 1};
  return {.value = Bytes{(fits + *slows) / 2 * page_bytes},
          .interval = {low, high},
          .evidence = evidence,
          .curve = curve};
}

}  // namespace

/// Searches for the widest span over which small WRITEs are as quick as to one page.
Fingerprint measure_address_cache(Rig& receiver) {
  constexpr Trait trait = Trait::receiver_address_cache;
  require_leave_to_strain(receiver);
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
  const Measurement span = search(*link, pages);
  link->finish();
  return {{trait, span}};
}

}  // namespace rocelab
