// One core of the dpdk engine beside one of dpdk-testpmd, on the same kind of virtual device.

#include <thread>

#include <benchmark/benchmark.h>
#include <fmt/core.h>
#include <unistd.h>

#include "common/quantiles.hpp"
#include "engine/dpdk/live_engine.hpp"
#include "sim/devices.hpp"
#include "testpmd.hpp"
#include "wire/ethernet.hpp"
#include "wire/frame.hpp"
#include "wire/icrc.hpp"

namespace rocelab::test {
namespace {

constexpr std::size_t qps = 1024;
constexpr std::uint32_t packets_in_message = 256;
constexpr auto warm_up = 40ms;
constexpr auto span = 100ms;
/// More than any core can send, so that every train is always due.
constexpr Rate link_rate = gbps(20'000);

std::size_t length_at(std::uint32_t mtu) {
  return frame_length(IpVersion::v4, false, Opcode::write_middle, mtu);
}

Route route_from(std::uint8_t side) {
  const IpAddress own = sim::simulated_address(1 + side, IpVersion::v4);
  const IpAddress other = sim::simulated_address(2 - side, IpVersion::v4);
  return {.source_mac = mac_for(own),
          .destination_mac = mac_for(other),
          .source = own,
          .destination = other};
}

unsigned core_of(std::uint8_t side) {
  static const Cores cores = allowed_cores();
  return side == 0 ? cores.back() : cores.front();
}

Nic& device(const std::string& name) { return *open_nics({DeviceName::parse(name)}).front(); }

/// Each end has its socket's name in Linux's abstract namespace.
std::string memif(int number, bool server) {
  return fmt::format("net_memif{},role={},id={},bsize=8192,socket=rocelab-{}-{}",
                     2 * number + (server ? 0 : 1), server ? "server" : "client", number,
                     ::getpid(), number);
}

void await_link(const Nic& nic, bool up) {
  for (int left = 1000; nic.link().has_value() != up; --left) {
    if (left == 0) throw std::runtime_error("the link of " + nic.facts().name + " does not change");
    std::this_thread::sleep_for(10ms);
  }
}

/// The engine on one or two ports, whose QPs have the same numbers at both ends.
class Ends {
 public:
  Ends(const std::vector<Nic*>& nics, std::uint32_t mtu)
      : mtu_(mtu), live_(setups_of(nics), [] {}) {
    for (std::size_t side = 0; side < nics.size(); ++side) {
      port(side).record({RecordFilter::nothing(), RecordFilter::nothing()});
      numbers_.clear();
      while (numbers_.size() < qps) {
        const Qpn qp = numbers_.emplace_back(port(side).open());
        port(side).connect(qp, {.route = route_from(static_cast<std::uint8_t>(side)),
                                .peer_qp = qp,
                                .mtu = mtu,
                                .acknowledge = true,
                                .nak_gaps = true});
      }
      // This waits for the core to obey, so that no frame comes before its QP is known.
      port(side).counters();
    }
  }

  Port& port(std::size_t side) { return live_.engine().port(side); }
  const std::vector<Qpn>& numbers() const { return numbers_; }

  /// The first port's QPs take turns, each paced at its share of most of the link.
  void send() {
    constexpr Rate total = gbps(16'000);
    const Duration turn = total.time_of(ethernet::wire_bytes(length_at(mtu_)));
    Time start = port(0).earliest(qps);
    for (const Qpn qp : numbers_) {
      port(0).start({.connection = qp,
                     .messages = 1'000'000,
                     .message_size = {std::uint64_t{packets_in_message} * mtu_},
                     .start = start += turn,
                     .pace = Rate{total.bits_per_second / qps}});
    }
  }

  /// Throws unless every frame that came was intact and in order.
  double packets_per_second(std::size_t side, std::uint64_t Counters::* counter) {
    std::this_thread::sleep_for(warm_up);
    const std::uint64_t before = port(side).counters().*counter;
    const auto start = std::chrono::steady_clock::now();
    std::this_thread::sleep_for(span);
    const Counters after = port(side).counters();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    for (const auto& [harm, count] :
         {std::pair{"came early", after.ahead},
          {"came twice", after.duplicates},
          {"were damaged", after.bad_icrc},
          {"were foreign", after.foreign},
          {"went unanswered", after.lost_reflexes},
          {"found no buffer", live_.engine().timing_quality().empty_pool}}) {
      if (count > 0) throw std::runtime_error(fmt::format("{} frames {}", count, harm));
    }
    return static_cast<double>(after.*counter - before) / elapsed.count();
  }

  /// Those of the first port's frames that the host hears of.
  double records_per_second() {
    std::uint64_t records = 0;
    port(0).record({});
    const Subscription listening = port(0).listen([&](const Record& /*record*/) { ++records; });
    const auto start = std::chrono::steady_clock::now();
    live_.loop().run_for(3 * span);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return static_cast<double>(records) / elapsed.count();
  }

 private:
  static std::vector<DpdkPortSetup> setups_of(const std::vector<Nic*>& nics) {
    std::vector<DpdkPortSetup> setups;
    for (Nic* const nic : nics) {
      const auto side = static_cast<std::uint8_t>(setups.size());
      setups.push_back(
          {nic,
           {.mac = route_from(side).source_mac, .rate = link_rate, .blank_payloads = true},
           Timing::of(nic->facts(), {}, false),
           core_of(side)});
    }
    return setups;
  }

  std::uint32_t mtu_;
  LiveEngine live_;
  std::vector<Qpn> numbers_;
};

/// `net_null` receives buffers of no content without end. This leaves them out, or else writes a
/// stream of WRITEs over them, at the cost of the core that is measured.
class NullPort final : public Nic {
 public:
  void feed(const std::vector<Qpn>& numbers, std::uint32_t mtu) {
    for (const Opcode opcode : {Opcode::write_first, Opcode::write_middle, Opcode::write_last}) {
      for (const Qpn qp : numbers) {
        templates_.emplace_back(route_from(1),
                                Packet{.opcode = opcode,
                                       .destination_qp = qp,
                                       .payload_bytes = static_cast<std::uint16_t>(mtu)},
                                patches_);
      }
    }
    feeds_ = true;
  }

  std::span<const Incoming> receive() override {
    if (!feeds_) return {};
    const std::size_t count = null_.receive().size();
    for (std::size_t index = 0; index < count; ++index, ++frames_) {
      const auto psn = static_cast<std::uint32_t>(frames_ / qps % Psn::modulus);
      const bool last = psn % packets_in_message == packets_in_message - 1;
      const std::size_t place = last ? 2 : psn % packets_in_message == 0 ? 0 : 1;
      const FrameTemplate& frame_template = templates_[place * qps + frames_ % qps];
      std::uint8_t* const frame = buffers_[index].data();
      if (footprints_[index] != frame_template.footprint())
        FrameTemplate::erase(frame, std::exchange(footprints_[index], frame_template.footprint()));
      frame_template.write_to(frame, FrameTemplate::word_of(Psn(psn), last));
      incoming_[index].frame = {frame, frame_template.length()};
    }
    return std::span(incoming_).first(count);
  }

  const NicFacts& facts() const override { return null_.facts(); }
  NicCounts counts() const override { return null_.counts(); }
  std::optional<Rate> link() const override { return null_.link(); }
  void stage(Octets frame) override { null_.stage(frame); }
  void stage(std::span<const PrebuiltFrame> frames) override { null_.stage(frames); }
  void hold_until(std::uint64_t ticks) override { null_.hold_until(ticks); }
  bool flush() override { return null_.flush(); }
  void clear() override { null_.clear(); }
  std::uint64_t read_clock() override { return null_.read_clock(); }

 private:
  Nic& null_ = device("net_null0");
  IcrcPatches patches_;
  std::vector<FrameTemplate> templates_;
  std::atomic<bool> feeds_ = false;
  std::uint64_t frames_ = 0;
  alignas(64) std::array<std::array<std::uint8_t, 4288>, burst> buffers_{};
  std::array<std::uint32_t, burst> footprints_{};
  std::array<Incoming, burst> incoming_{};
};

/// Packets a second.
struct Race {
  double own = 0;
  double testpmd = 0;
};

double rate_of(Testpmd& testpmd) {
  testpmd.start();
  std::this_thread::sleep_for(warm_up);
  const double rate = testpmd.packets_per_second(span);
  testpmd.stop();
  return rate;
}

/// The two take turns, since a shared machine's speed changes from one second to the next. Returns
/// the round with the median ratio.
Race race(const std::function<double()>& own, const std::function<double()>& testpmd) {
  std::array<Race, 9> rounds;
  for (Race& round : rounds) round = {own(), testpmd()};
  std::ranges::sort(rounds, {}, [](const Race& round) { return round.own / round.testpmd; });
  return rounds[rounds.size() / 2];
}

Race race_on_null(std::uint32_t mtu, const std::function<double(Ends&)>& measure) {
  Testpmd testpmd("net_null0", "txonly", length_at(mtu), core_of(0));
  const auto own = [&] {
    const auto nic = std::make_unique<NullPort>();
    Ends ends({nic.get()}, mtu);
    ends.send();
    return measure(ends);
  };
  return race(own, [&] { return rate_of(testpmd); });
}

Race null_sending(std::uint32_t mtu) {
  return race_on_null(mtu, [](Ends& ends) { return ends.packets_per_second(0, &Counters::sent); });
}

/// As scenarios and probes use the engine: with a record of every frame.
Race null_recording(std::uint32_t mtu) { return race_on_null(mtu, &Ends::records_per_second); }

Race null_responding(std::uint32_t mtu) {
  Testpmd testpmd(fmt::format("net_null0,size={}", length_at(mtu)), "rxonly", length_at(mtu),
                  core_of(0));
  const auto own = [&] {
    const auto nic = std::make_unique<NullPort>();
    Ends ends({nic.get()}, mtu);
    nic->feed(ends.numbers(), mtu);
    return ends.packets_per_second(0, &Counters::received);
  };
  return race(own, [&] { return rate_of(testpmd); });
}

/// Against `txonly` on one core, sending to `rxonly` on another.
Race race_on_memif(std::uint32_t mtu, const std::function<double()>& own) {
  Testpmd source(memif(2, true), "txonly", length_at(mtu), core_of(0));
  Testpmd sink(memif(2, false), "rxonly", length_at(mtu), core_of(1));
  return race(own, [&] {
    source.start();
    const double rate = rate_of(sink);
    source.stop();
    return rate;
  });
}

/// The engine sends to `rxonly` too.
Race memif_sending(std::uint32_t mtu) {
  Nic& nic = device(memif(0, true));
  await_link(nic, false);
  Testpmd sink(memif(0, false), "rxonly", length_at(mtu), core_of(1));
  await_link(nic, true);
  return race_on_memif(mtu, [&] {
    Ends ends({&nic}, mtu);
    ends.send();
    return rate_of(sink);
  });
}

/// `txonly` makes no RoCE, so the responder's frames come from the engine.
Race memif_responding(std::uint32_t mtu) {
  const std::vector nics{&device(memif(1, true)), &device(memif(1, false))};
  for (const Nic* nic : nics) await_link(*nic, true);
  return race_on_memif(mtu, [&] {
    Ends ends(nics, mtu);
    ends.send();
    return ends.packets_per_second(1, &Counters::received);
  });
}

void dpdk(benchmark::State& state, Race (*run)(std::uint32_t)) {
  const auto mtu = static_cast<std::uint32_t>(state.range(0));
  for ([[maybe_unused]] const auto iteration : state) {
    Race result;
    try {
      result = run(mtu);
    } catch (const std::runtime_error& error) {
      state.SkipWithError(error.what());
      break;
    }
    const auto [own, testpmd] = result;
    state.counters["Mpps"] = own / 1e6;
    state.counters["Gb/s"] = own * static_cast<double>(ethernet::wire_bytes(length_at(mtu))) * 8e-9;
    state.counters["testpmd_Mpps"] = testpmd / 1e6;
    state.counters["rocelab/testpmd"] = own / testpmd;
  }
}

template <typename Work>
double seconds_for_each(Work work) {
  constexpr std::uint32_t count = 20'000;
  const auto start = std::chrono::steady_clock::now();
  for (std::uint32_t psn = 0; psn < count; ++psn) {
    work(psn);
    benchmark::ClobberMemory();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
}

/// A frame's headers and patched ICRC, beside an ICRC that is made anew. Both lengths take turns.
void dpdk_icrc(benchmark::State& state) {
  IcrcPatches patches;
  Frame buffer(ethernet::longest);
  benchmark::DoNotOptimize(buffer.data());
  std::array<std::vector<double>, 2> patched;
  std::array<std::vector<double>, 2> anew;
  for ([[maybe_unused]] const auto iteration : state) {
    for (std::size_t round = 0; round < 400; ++round) {
      const std::uint16_t payload = round % 2 == 0 ? 256 : 4096;
      const FrameTemplate frame_template(
          route_from(0), {.opcode = Opcode::write_middle, .payload_bytes = payload}, patches);
      benchmark::DoNotOptimize(&frame_template);
      const Frame whole = frame_template.frame(0);
      const Octets covered = Octets(whole).first(whole.size() - 4).subspan(ethernet::header);
      patched[round % 2].push_back(seconds_for_each(
          [&](std::uint32_t psn) { frame_template.write_to(buffer.data(), psn); }));
      anew[round % 2].push_back(seconds_for_each(
          [&](std::uint32_t /*psn*/) { benchmark::DoNotOptimize(icrc(covered, IpVersion::v4)); }));
    }
  }
  state.counters["patched_256_ns"] = median(patched[0]) * 1e9;
  state.counters["patched_4096/256"] = median(patched[1]) / median(patched[0]);
  state.counters["anew_256_ns"] = median(anew[0]) * 1e9;
  state.counters["anew_4096/256"] = median(anew[1]) / median(anew[0]);
}

void at_each_mtu(benchmark::internal::Benchmark* each) {
  each->RangeMultiplier(2)->Range(256, 4096)->Iterations(1)->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(dpdk, null_sending, null_sending)->Apply(at_each_mtu);
BENCHMARK_CAPTURE(dpdk, null_responding, null_responding)->Apply(at_each_mtu);
BENCHMARK_CAPTURE(dpdk, memif_sending, memif_sending)->Apply(at_each_mtu);
BENCHMARK_CAPTURE(dpdk, memif_responding, memif_responding)->Apply(at_each_mtu);
BENCHMARK_CAPTURE(dpdk, null_recording, null_recording)
    ->Arg(4096)
    ->Iterations(1)
    ->Unit(benchmark::kSecond);
BENCHMARK(dpdk_icrc)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace rocelab::test
