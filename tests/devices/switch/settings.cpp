#include "settings.hpp"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <sstream>
#include <stdexcept>
#include <string>

namespace independent_switch {
namespace {

using Parameters = rocelab::design::ConfigurableDesign::Parameters;
using DscpTable = std::array<std::uint8_t, dscp_count>;

constexpr std::uint64_t ns = 1'000;
constexpr std::uint64_t ms = 1'000'000'000;

void require(bool holds, const std::string& message) {
  if (!holds) throw std::invalid_argument(message);
}

/// A bench with no `parameters` table.
class NoParameters final : public Parameters {
 public:
  bool flag(const std::string& /*key*/, bool otherwise) override { return otherwise; }
  std::int64_t integer(const std::string& /*key*/, std::int64_t otherwise) override {
    return otherwise;
  }
  double number(const std::string& /*key*/, double otherwise) override { return otherwise; }
  std::string text(const std::string& /*key*/, const std::string& otherwise) override {
    return otherwise;
  }
  std::uint64_t picoseconds(const std::string& /*key*/, std::uint64_t otherwise) override {
    return otherwise;
  }
  std::uint64_t bytes(const std::string& /*key*/, std::uint64_t otherwise) override {
    return otherwise;
  }
  std::uint64_t bits_per_second(const std::string& /*key*/, std::uint64_t otherwise) override {
    return otherwise;
  }
};

/// Reads parameters, checks their ranges, and converts times to cycles.
struct Reader {
  Cycle cycles(const std::string& key, std::uint64_t otherwise_ps) const {
    return (table->picoseconds(key, otherwise_ps) + clock_period_ps - 1) / clock_period_ps;
  }

  std::size_t count(const std::string& key, int otherwise, int low, int high) const {
    const std::int64_t value = table->integer(key, otherwise);
    require(low <= value && value <= high,
            key + " must be from " + std::to_string(low) + " to " + std::to_string(high));
    return static_cast<std::size_t>(value);
  }

  double share(const std::string& key, double otherwise) const {
    const double value = table->number(key, otherwise);
    require(0 <= value && value <= 1, key + " must be from 0 to 1");
    return value;
  }

  /// The first choice is the default.
  std::string choice(const std::string& key, std::initializer_list<std::string> choices) const {
    std::string value = table->text(key, *choices.begin());
    std::string listed;
    for (const std::string& each : choices) listed += (listed.empty() ? "" : ", ") + each;
    require(std::ranges::find(choices, value) != choices.end(), key + " must be one of " + listed);
    return value;
  }

  /// Applies a list such as "26:3 48:6" to `entries`.
  void dscp_pairs(const std::string& key, const std::string& otherwise, unsigned limit,
                  DscpTable& entries) const {
    std::istringstream text(table->text(key, otherwise));
    while (!(text >> std::ws).eof()) {
      unsigned dscp = 0;
      char colon = 0;
      unsigned value = 0;
      text >> dscp >> colon >> value;
      require(!text.fail() && colon == ':' && dscp < dscp_count && value < limit,
              key + " must list pairs such as \"26:3 48:6\", of a DSCP and a number under " +
                  std::to_string(limit));
      entries[dscp] = static_cast<std::uint8_t>(value);
    }
  }

  PriorityMask priorities(const std::string& key, const std::string& otherwise) const {
    std::istringstream text(table->text(key, otherwise));
    PriorityMask mask = 0;
    while (!(text >> std::ws).eof()) {
      unsigned priority = 0;
      text >> priority;
      require(!text.fail() && priority < priority_count,
              key + " must list priorities from 0 to 7, such as \"3 4\"");
      mask |= mask_of(priority);
    }
    return mask;
  }

  Parameters* table;
  std::uint64_t clock_period_ps;
};

Settings::Pipeline read_pipeline(const Reader& in) {
  return {.cut_through = in.table->flag("cut_through", false),
          .latency = in.cycles("latency", 600 * ns),
          .jitter = in.cycles("jitter", 0),
          .stall = in.cycles("stall", 0),
          .stall_chance = in.share("stall_chance", 0)};
}

Settings::Buffer read_buffer(const Reader& in) {
  const Settings::Buffer buffer{.cell = in.table->bytes("cell", 1),
                                .frame_overhead = in.table->bytes("frame_overhead", 0),
                                .egress_fifo = in.count("egress_fifo", 0, 0, 64),
                                .credit_delay = in.cycles("credit_delay", 0),
                                .lossy_limit = in.table->bytes("lossy_limit", 2'000'000),
                                .xoff = in.table->bytes("pfc_xoff", 2'000'000),
                                .xon = in.table->bytes("pfc_xon", 1'900'000),
                                .headroom = in.table->bytes("pfc_headroom", 100'000),
                                .alpha = in.table->number("buffer_alpha", 0),
                                .shared = in.table->bytes("shared_buffer", 16'000'000),
                                .xon_offset = in.table->bytes("xon_offset", 20'000)};
  require(buffer.cell > 0, "cell must be 1B or more");
  require(buffer.alpha >= 0, "buffer_alpha must be positive, or 0 for static thresholds");
  require(buffer.alpha > 0 || buffer.xon < buffer.xoff, "pfc_xon must be less than pfc_xoff");
  return buffer;
}

Settings::Ecn read_ecn(const Reader& in) {
  const std::string curve = in.choice("ecn", {"ramp", "threshold", "none"});
  Settings::Ecn ecn{.enabled = curve != "none",
                    .at_enqueue = in.choice("ecn_point", {"dequeue", "enqueue"}) == "enqueue",
                    .counts_own_frame = in.table->flag("counts_own_frame", false),
                    .evenly_spaced = in.choice("ecn_spacing", {"random", "even"}) == "even",
                    .kmin = static_cast<double>(in.table->bytes("ecn_kmin", 400'000)),
                    .kmax = static_cast<double>(in.table->bytes("ecn_kmax", 1'600'000)),
                    .pmax = in.share("ecn_pmax", 0.2),
                    .steps = static_cast<double>(in.count("ecn_steps", 0, 0, 256)),
                    .weight = 1 / static_cast<double>(in.count("ecn_average", 1, 1, 65536))};
  if (curve != "ramp") ecn.kmax = ecn.kmin;
  require(ecn.kmin <= ecn.kmax, "ecn_kmin must not exceed ecn_kmax");
  return ecn;
}

Settings::Pfc read_pfc(const Reader& in) {
  const PriorityMask lossless = in.priorities("lossless_priorities", "3");
  const Settings::Pfc pfc{
      .lossless = lossless,
      .obeyed = in.table->flag("obeys_lossy_pauses", false) ? 0xFFU : lossless,
      .in_mac = in.table->flag("pfc_in_mac", false),
      .sends_resume = in.table->flag("sends_resume", true),
      .quanta = static_cast<std::uint16_t>(in.count("pause_quanta", 65535, 64, 65535)),
      .refresh = in.share("pause_refresh", 0.5),
      .reaction = in.cycles("pause_reaction", 0)};
  require(pfc.refresh >= 0.05, "pause_refresh must be 0.05 or more");
  return pfc;
}

Settings::Watchdog read_watchdog(const Reader& in) {
  return {.detection = in.cycles("watchdog", 200 * ms),
          .poll = in.cycles("watchdog_poll", 0),
          .restoration = in.cycles("watchdog_restore", 0),
          .drops = in.choice("watchdog_action", {"drop", "forward"}) == "drop"};
}

Settings::Forwarding read_forwarding(const Reader& in) {
  Settings::Forwarding forwarding{
      .learns = in.table->flag("learns", false),
      .mtu = in.table->bytes("mtu", 9216),
      .mtu_counts_frame = in.choice("mtu_counts", {"ip", "frame"}) == "frame"};
  const bool by_top_bits = in.choice("other_dscps", {"zero", "top-bits"}) == "top-bits";
  for (unsigned dscp = 0; dscp < dscp_count; ++dscp) {
    forwarding.priority_of_dscp[dscp] = static_cast<std::uint8_t>(by_top_bits ? dscp >> 3 : 0);
    forwarding.outgoing_dscp[dscp] = static_cast<std::uint8_t>(dscp);
  }
  in.dscp_pairs("dscp_map", "26:3 48:6", priority_count, forwarding.priority_of_dscp);
  in.dscp_pairs("dscp_rewrite", "", dscp_count, forwarding.outgoing_dscp);
  return forwarding;
}

Settings::Errata read_errata(const Reader& in) {
  constexpr int longest_interval = 1 << 20;
  const Settings::Errata errata{
      .min_length = in.table->bytes("min_length", 0),
      .max_length = in.table->bytes("max_length", 65535),
      .drop_every = in.count("drop_every", 0, 0, longest_interval),
      .corrupt_every = in.count("corrupt_every", 0, 0, longest_interval),
      .mark_every = in.count("mark_every", 0, 0, longest_interval),
      .recirculate_every = in.count("recirculate_every", 0, 0, longest_interval),
      .recirculation_time = in.cycles("recirculation_time", 1000 * ns),
      .shaped_port = in.count("shaped_port", 0, 0, 31),
      .shaper_rate = in.table->bits_per_second("shaper_rate", 0),
      .ipv6_gap = in.cycles("ipv6_gap", 0),
      .scrub_every = in.count("scrub_every", 0, 0, longest_interval),
      .scrub_time = in.cycles("scrub_time", 0),
      .resume_delay = in.cycles("resume_delay", 0)};
  require(errata.min_length <= errata.max_length, "min_length must not exceed max_length");
  return errata;
}

}  // namespace

Settings Settings::read(Parameters& parameters) {
  const Reader in{&parameters, parameters.picoseconds("clock_period", 2'500)};
  require(1 * ns <= in.clock_period_ps && in.clock_period_ps <= 10 * ns,
          "clock_period must be from 1ns to 10ns");
  const std::size_t bus_bits = in.count("bus_bits", 512, 32, 8 * max_bus_bytes);
  require(std::has_single_bit(bus_bits), "bus_bits must be a power of two");
  return {.ports = in.count("ports", 4, 2, 32),
          .clock_period_ps = static_cast<std::uint32_t>(in.clock_period_ps),
          .bus_bytes = bus_bits / 8,
          .pipeline = read_pipeline(in),
          .buffer = read_buffer(in),
          .ecn = read_ecn(in),
          .pfc = read_pfc(in),
          .watchdog = read_watchdog(in),
          .forwarding = read_forwarding(in),
          .errata = read_errata(in)};
}

Settings Settings::defaults() {
  NoParameters none;
  return read(none);
}

}  // namespace independent_switch
