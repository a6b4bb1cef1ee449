#include "workflows/qualify/built_in_tests.hpp"

#include <algorithm>
#include <cmath>

#include "common/digest.hpp"
#include "mechanisms/acknowledgement/traits.hpp"
#include "mechanisms/forwarding/traits.hpp"
#include "mechanisms/receive_path/traits.hpp"
#include "mechanisms/send_window/traits.hpp"

namespace rocelab {
namespace {

// Wire bytes per payload byte at an MTU of 1,024, with a WRITE's longest headers, ICRC, FCS,
// preamble and inter-frame gap.
constexpr double wire_overhead = (1024.0 + 122) / 1024;

/// The size of the tests on one kind of bench.
struct Scale {
  /// The nominal length of the throughput test, and of the QP scale test.
  Duration burst;
  /// The number of QPs in the QP scale test.
  std::uint32_t qps;
  /// The default length of the soak test.
  Duration soak;
  /// A test's time limit is this, plus 20 times its nominal length, plus 1,000 cable delays.
  Duration spare_time;
  /// The time per message when a real sender sends small messages one at a time.
  Duration turnaround;
};

// Simulation is slow, so its tests are short. On a card, a burst fits in the record ring however
// slow the host is.
constexpr Scale simulated_scale{200us, 256, 20ms, 2s, {}};
constexpr Scale card_scale{100ms, 512, 60s, 10s, 10us};
constexpr Scale os_scale{400ms, 16, 5s, 60s, 5ms};
// The highest rate of a test whose frames pass through an operating system, as `os_scale`'s do.
constexpr Rate rate_through_os{20'000'000};

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

/// Generates the scenarios of the built-in tests for one device.
class TestCaseBuilder {
 public:
  TestCaseBuilder(const DeviceId& device, const BenchConditions& conditions)
      : device_(device),
        conditions_(conditions),
        network_(conditions.network),
        scale_(!network_.real_time            ? simulated_scale
               : !network_.precise_timestamps ? os_scale
                                              : card_scale),
        rate_(std::min({network_.rate,
                        tester_sends() ? network_.max_rate.value_or(network_.rate) : network_.rate,
                        !network_.precise_timestamps ? rate_through_os : network_.rate})) {}

  TestCase throughput() const {
    const std::uint64_t messages =
        std::max<std::uint64_t>(messages_in(rate_, scale_.burst, large), 8);
    TestCase test = make("throughput", scale_.burst, 1, messages, large, "");
    test.device_limits_goodput = network_.precise_timestamps && network_.direct_cable;
    test.min_goodput = min_goodput(messages);
    return test;
  }

  TestCase qp_scale() const {
    TestCase test =
        make("qp_scale", scale_.burst, scale_.qps, network_.runs_perftest ? 20 : 5, small, "");
    test.quick = false;
    return test;
  }

  TestCase soak() const {
    const Duration length = conditions_.soak.value_or(scale_.soak);
    TestCase test =
        network_.runs_perftest && !tester_sends() ? lockstep_soak(length) : paced_soak(length);
    test.quick = false;
    return test;
  }

 private:
  // Message sizes.
  static constexpr Bytes small{1U << 10};
  static constexpr Bytes medium{16U << 10};
  static constexpr Bytes large{64U << 10};

  bool tester_sends() const { return device_.role != Role::sender; }

  /// How many messages of this size are sent in `length`, at this rate.
  static std::uint64_t messages_in(Rate rate, Duration length, Bytes size) {
    return static_cast<std::uint64_t>(static_cast<double>(rate.bits_per_second) / 8 *
                                      seconds(length) / static_cast<double>(size.count));
  }

  /// A soak at 2% of the rate, or at 20% of the much lower rate through an operating system. The
  /// first PSN is chosen so that the PSNs wrap early in the run.
  TestCase paced_soak(Duration length) const {
    constexpr std::uint32_t qps = 4;
    const Rate qp_rate{std::max<std::uint64_t>(
        rate_.bits_per_second / qps / (!network_.precise_timestamps ? 5 : 50), 100'000)};
    return make("soak", length, qps,
                std::max<std::uint64_t>(messages_in(qp_rate, length, medium), 5), medium,
                fmt::format("rate = '{}bps'\nfirst_psn = 0xffffc0\n", qp_rate.bits_per_second));
  }

  /// A real sender cannot be paced, so it is slowed by a queue depth of 1 instead.
  TestCase lockstep_soak(Duration length) const {
    const auto messages = std::clamp<std::int64_t>(length / scale_.turnaround, 5, 100'000'000);
    return make("soak", length, 1, static_cast<std::uint64_t>(messages), small, "depth = 1\n");
  }

  /// `length` is the nominal length of the test, and `extra_keys` is more TOML for its flow.
  TestCase make(const char* name, Duration length, std::uint32_t qps, std::uint64_t messages,
                Bytes size, const std::string& extra_keys) const {
    TestCase test{.name = fmt::format("{}.{}", name_of(device_.role), name), .device = device_};
    if (network_.fixed_cabling && device_.role == Role::network_switch) {
      test.content = TestCase::Skipped{"a real switch has no host behind it"};
      return test;
    }
    // A software stack drops bursts that a NIC would absorb, and can be seconds late under load.
    const char* const os_keys = network_.precise_timestamps ? ""
                                : tester_sends()            ? "timeout_code = 20\nwindow = 16\n"
                                                            : "timeout_code = 20\n";
    // ECN is off, so that congestion control does not affect the goodput.
    const std::string text = fmt::format(
        "play = '{}'\nduration = '{}ns'\n[[flow]]\nqps = {}\nmessages = {}\nmessage_size = '{}B'\n"
        "ecn = false\n{}{}",
        tester_sends() ? "sender" : "receiver",
        (scale_.spare_time + 20 * length + 1000 * conditions_.cable_delay) / 1ns, qps, messages,
        size.count, os_keys, extra_keys);
    test.digest = digest_of(text);
    test.content = read_scenario(Setting::parse(text, test.name));
    return test;
  }

  /// One end of a trait's expected range, widened by its tolerance. The caller passes the end that
  /// is worse for goodput. Empty if the trait has no expectation.
  std::optional<double> worst_value(Trait trait, Value Range::* end) const {
    const auto found = conditions_.expected.find(trait);
    if (found == conditions_.expected.end()) return {};
    return magnitude(declaration(trait).tolerance.widen(found->second.range).*end)
        .value_or(std::numeric_limits<double>::infinity());
  }

  /// The goodput of a device whose traits are all at their worst acceptable values: the
  /// serialization time of the messages, plus one round trip for each window of messages in flight.
  /// Empty if it cannot be predicted.
  std::optional<Rate> min_goodput(std::uint64_t messages) const {
    constexpr double picosecond = 1e-12;
    constexpr double tester_delay_s = 2e-6;
    std::optional<double> rate = static_cast<double>(rate_.bits_per_second);
    std::optional<double> delay_ps = 0;
    // How many messages may be in flight at once.
    std::optional<double> window = static_cast<double>(messages);
    if (device_.role == Role::receiver) {
      const std::optional<double> drain = worst_value(trait::receiver_drain_rate, &Range::low);
      // Over a long cable a slow receiver's pauses may come too late, and no trait predicts how
      // much it then drops.
      if (drain < rate && conditions_.cable_delay > 1us) return {};
      rate = drain ? std::min(rate, drain) : drain;
      delay_ps = worst_value(trait::receiver_ack_delay, &Range::high);
    } else if (device_.role == Role::sender) {
      window = worst_value(trait::sender_messages_in_flight, &Range::low);
    } else {
      delay_ps = worst_value(trait::switch_latency, &Range::high);
    }
    if (!rate || !delay_ps || !window || *rate <= 0 || *window < 1) return {};

    const double message_bits = 8.0 * static_cast<double>(large.count);
    const double message_s = message_bits * wire_overhead / *rate;
    // The round trip allows for the device's delay and for two cables, in each direction.
    const double round_trip_s =
        2 * *delay_ps * picosecond + 4 * seconds(conditions_.cable_delay) + tester_delay_s;
    const auto count = static_cast<double>(messages);
    const double total_s = count * message_s + std::ceil(count / *window) * round_trip_s;
    return Rate{static_cast<std::uint64_t>(count * message_bits / total_s)};
  }

  const DeviceId& device_;
  const BenchConditions& conditions_;
  const Network& network_;
  Scale scale_;
  /// The highest rate at which the tests may send: the link's, unless a limit is lower.
  Rate rate_;
};

}  // namespace

std::vector<TestCase> built_in_tests(const DeviceId& device, const BenchConditions& conditions) {
  const TestCaseBuilder builder(device, conditions);
  std::vector<TestCase> tests{builder.throughput(), builder.qp_scale(), builder.soak()};
  if (device.role != Role::receiver) return tests;
  for (const auto& [name, request] : {std::pair{"receiver.bad_key", BadRequest::key},
                                      {"receiver.bad_length", BadRequest::length},
                                      {"receiver.bad_opcode", BadRequest::opcode}}) {
    tests.push_back(
        {.name = name, .device = device, .digest = digest_of(name), .content = request});
  }
  return tests;
}

}  // namespace rocelab
