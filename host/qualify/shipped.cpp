#include "qualify/shipped.hpp"

#include <algorithm>
#include <cmath>

#include "qualify/checkpoint.hpp"

namespace rocelab {
namespace {

// A WRITE's headers, ICRC, FCS, preamble and gap, at their longest, around 1,024 bytes.
constexpr double wire_bytes_for_each_byte = (1024.0 + 122) / 1024;

/// How much each kind of bench can be asked for.
struct Scale {
  Duration burst;
  std::uint32_t qps;
  Duration soak;
  /// Besides twenty times a run's own length.
  Duration patience;
  /// Of one small message at a time from a real sender.
  Duration turnaround;
};

// Simulated wire time is dear. A card's burst fits its ring of records, however slow the host.
constexpr Scale simulated{200us, 256, 20ms, 2s, {}};
constexpr Scale on_card{100ms, 512, 60s, 10s, 10us};
constexpr Scale through_os{400ms, 16, 5s, 60s, 5ms};
constexpr Rate rate_through_os{20'000'000};

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

class Writer {
 public:
  Writer(const DeviceId& device, const Conditions& conditions)
      : device_(device),
        conditions_(conditions),
        network_(conditions.network),
        scale_(!network_.live          ? simulated
               : conditions.through_os ? through_os
                                       : on_card),
        rate_(std::min({network_.rate,
                        tester_sends() ? network_.max_rate.value_or(network_.rate) : network_.rate,
                        conditions.through_os ? rate_through_os : network_.rate})) {}

  Trial throughput() const {
    const std::uint64_t messages = std::max<std::uint64_t>(count(rate_, scale_.burst, large), 8);
    Trial trial = make("throughput", scale_.burst, 1, messages, large, "");
    trial.shows_goodput = !conditions_.through_os && !network_.in_place;
    trial.least_goodput = least_goodput(messages);
    return trial;
  }

  Trial qp_scale() const {
    Trial trial = make("qp_scale", scale_.burst, scale_.qps, network_.live ? 20 : 5, small, "");
    trial.quick = false;
    return trial;
  }

  Trial soak() const {
    const Duration length = conditions_.soak.value_or(scale_.soak);
    Trial trial = network_.live && !tester_sends() ? lockstep_soak(length) : paced_soak(length);
    trial.quick = false;
    return trial;
  }

 private:
  static constexpr Bytes small{1U << 10};
  static constexpr Bytes medium{16U << 10};
  static constexpr Bytes large{64U << 10};

  bool tester_sends() const { return device_.role != Role::sender; }

  static std::uint64_t count(Rate rate, Duration length, Bytes size) {
    return static_cast<std::uint64_t>(static_cast<double>(rate.bits_per_second) / 8 *
                                      seconds(length) / static_cast<double>(size.count));
  }

  /// Its PSNs wrap early on.
  Trial paced_soak(Duration length) const {
    constexpr std::uint32_t qps = 4;
    const Rate each{std::max<std::uint64_t>(
        rate_.bits_per_second / qps / (conditions_.through_os ? 5 : 50), 100'000)};
    return make("soak", length, qps, std::max<std::uint64_t>(count(each, length, medium), 5),
                medium,
                fmt::format("rate = '{}bps'\nfirst_psn = 0xffffc0\n", each.bits_per_second));
  }

  /// A real sender cannot be paced, but for its queue's depth.
  Trial lockstep_soak(Duration length) const {
    const auto messages = std::clamp<std::int64_t>(length / scale_.turnaround, 5, 100'000'000);
    return make("soak", length, 1, static_cast<std::uint64_t>(messages), small, "depth = 1\n");
  }

  Trial make(const char* name, Duration length, std::uint32_t qps, std::uint64_t messages,
             Bytes size, const std::string& more) const {
    Trial trial{.name = fmt::format("{}.{}", name_of(device_.role), name), .device = device_};
    if (network_.live && device_.role == Role::network_switch) {
      trial.play = Trial::Skipped{"a real switch has no host behind it"};
      return trial;
    }
    // A network stack drops a burst that a NIC would take, and may be seconds late when it is busy.
    const char* const gently = !conditions_.through_os ? ""
                               : tester_sends()        ? "timeout_code = 20\nwindow = 16\n"
                                                       : "timeout_code = 20\n";
    // Without ECN, so that congestion control has no say in the goodput.
    const std::string text = fmt::format(
        "play = '{}'\nduration = '{}ns'\n[[flow]]\nqps = {}\nmessages = {}\nmessage_size = '{}B'\n"
        "ecn = false\n{}{}",
        tester_sends() ? "sender" : "receiver",
        (scale_.patience + 20 * length + 1000 * conditions_.cable_delay) / 1ns, qps, messages,
        size.count, gently, more);
    trial.digest = digest_of(text);
    trial.play = read_scenario(Setting::parse(text, trial.name));
    return trial;
  }

  /// The end of what is acceptable that is worse for goodput. Empty if the trait may be anything.
  std::optional<double> worst(Trait trait, Value Range::* end) const {
    const auto found = conditions_.expected.find(trait);
    if (found == conditions_.expected.end()) return {};
    return magnitude(declaration(trait).tolerance.widen(found->second.range).*end)
        .value_or(std::numeric_limits<double>::infinity());
  }

  std::optional<Rate> least_goodput(std::uint64_t messages) const {
    constexpr double picosecond = 1e-12;
    constexpr double testers_delay = 2e-6;
    std::optional<double> rate = static_cast<double>(rate_.bits_per_second);
    std::optional<double> delay = 0;
    std::optional<double> in_flight = static_cast<double>(messages);
    if (device_.role == Role::receiver) {
      const std::optional<double> drain = worst(Trait::receiver_drain_rate, &Range::low);
      // Its pauses may come too late over a long cable, and what it then drops is no trait's to
      // say.
      if (drain < rate && conditions_.cable_delay > 1us) return {};
      rate = drain ? std::min(rate, drain) : drain;
      delay = worst(Trait::receiver_ack_delay, &Range::high);
    } else if (device_.role == Role::sender) {
      in_flight = worst(Trait::sender_messages_in_flight, &Range::low);
    } else {
      delay = worst(Trait::switch_latency, &Range::high);
    }
    if (!rate || !delay || !in_flight || *rate <= 0 || *in_flight < 1) return {};

    const double bits = 8.0 * static_cast<double>(large.count);
    const double message = bits * wire_bytes_for_each_byte / *rate;
    const double round_trip =
        2 * *delay * picosecond + 4 * seconds(conditions_.cable_delay) + testers_delay;
    const auto all = static_cast<double>(messages);
    const double time = all * message + std::ceil(all / *in_flight) * round_trip;
    return Rate{static_cast<std::uint64_t>(all * bits / time)};
  }

  const DeviceId& device_;
  const Conditions& conditions_;
  const Network& network_;
  Scale scale_;
  Rate rate_;
};

}  // namespace

std::vector<Trial> shipped_trials(const DeviceId& device, const Conditions& conditions) {
  const Writer writer(device, conditions);
  std::vector<Trial> trials{writer.throughput(), writer.qp_scale(), writer.soak()};
  if (device.role != Role::receiver) return trials;
  for (const auto& [name, request] : {std::pair{"receiver.bad_key", BadRequest::key},
                                      {"receiver.bad_length", BadRequest::length},
                                      {"receiver.bad_opcode", BadRequest::opcode}}) {
    trials.push_back({.name = name, .device = device, .digest = digest_of(name), .play = request});
  }
  return trials;
}

}  // namespace rocelab
