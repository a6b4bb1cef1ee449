#include "errata.hpp"

#include <algorithm>
#include <cmath>

#include "headers.hpp"

namespace independent_switch {
namespace {

constexpr std::size_t preamble_and_gap_bytes = 20;

/// An interval of 0 switches a bug off.
bool is_multiple(std::uint64_t count, std::uint64_t interval) {
  return interval != 0 && count % interval == 0;
}

}  // namespace

IngressErrata::Fate IngressErrata::apply(const Settings::Errata& errata, Frame& frame) {
  const std::size_t length = frame.length + fcs_bytes;
  if (length < errata.min_length || length > errata.max_length) return Fate::forward;
  ++frames_;
  if (is_multiple(frames_, errata.drop_every)) return Fate::drop;
  // The sending MAC computes a new FCS, so only the ICRC can show the flipped bit.
  if (is_multiple(frames_, errata.corrupt_every)) frame.bytes.back() ^= 1;
  if (is_multiple(frames_, errata.mark_every) && is_ecn_capable(frame)) mark_congestion(frame);
  return is_multiple(frames_, errata.recirculate_every) ? Fate::recirculate : Fate::forward;
}

EgressErrata::EgressErrata(const Settings& settings, std::size_t port) : errata_(&settings.errata) {
  if (errata_->shaper_rate != 0 && port == errata_->shaped_port)
    byte_time_ = 8e12 / static_cast<double>(errata_->shaper_rate) / settings.clock_period_ps;
}

void EgressErrata::on_frame_start(const Frame& frame, Cycle now) {
  const auto wire_bytes = static_cast<double>(frame.length + fcs_bytes + preamble_and_gap_bytes);
  held_until_ = now + static_cast<Cycle>(std::ceil(wire_bytes * byte_time_));
  if (is_ipv6(frame)) held_until_ += errata_->ipv6_gap;
  if (is_multiple(++frames_, errata_->scrub_every)) held_until_ += errata_->scrub_time;
}

void EgressErrata::on_resume(Cycle now) {
  held_until_ = std::max(held_until_, now + errata_->resume_delay);
}

}  // namespace independent_switch
