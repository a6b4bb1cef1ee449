// rocelab analyze, beside tshark and a bare libpcap read of the same file.

#include <benchmark/benchmark.h>
#include <nlohmann/json.hpp>
#include <pcap/pcap.h>

#include "support/program.hpp"
#include "wire/capture/pcap.hpp"
#include "wire/frame.hpp"

namespace rocelab::test {
namespace {

constexpr std::int64_t million = 1'000'000;

/// The QPs write 16 packets a message, and lose one in about 10,000. It is cut to `snap` bytes.
void write_capture(const std::string& path, std::int64_t frames, std::uint16_t mtu,
                   std::size_t snap, std::uint32_t qps = 64) {
  const Route forth{.source = IpAddress::parse("192.0.2.1"),
                    .destination = IpAddress::parse("192.0.2.2")};
  const Route back{.source = forth.destination, .destination = forth.source};
  PcapWriter file(path);
  std::int64_t count = 0;
  Frame frame;
  const auto add = [&](const Route& route, const Packet& packet) {
    if (count == frames) return;
    frame = build_frame(route, packet, blank_payload(), std::move(frame));
    file.write(++count * 700ns, Octets(frame).first(std::min(frame.size(), snap)), frame.size());
  };
  const auto is_full = [&] { return count == frames; };
  for (std::uint32_t turn = 0; !is_full(); ++turn) {
    const Qpn qp{0x100 + turn % qps};
    const std::uint32_t index = turn / qps;
    const Packet data{.opcode = opcode_of(Verb::write, index % 16 == 0, index % 16 == 15),
                      .destination_qp = qp,
                      .psn = Psn(number_of(qp) * 99'991 + index),
                      .ack_request = index % 16 == 15,
                      .reth = {.length = 16U * mtu},
                      .payload_bytes = mtu};
    Packet answer{.opcode = Opcode::acknowledge,
                  .destination_qp = qp,
                  .psn = data.psn,
                  .aeth = {Aeth::sequence_nak}};
    add(forth, data);
    if (turn % 9973 == 9972) {
      add(back, answer);
      add(forth, data);
    }
    answer.aeth = {Aeth::ack};
    if (data.ack_request) add(back, answer);
  }
  file.commit();
}

template <typename Action>
double least_seconds(int runs, Action action) {
  double least = 1e9;
  for (int run = 0; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    action();
    least = std::min(
        least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return least;
}

void read_with_libpcap(const std::string& path, std::int64_t frames) {
  std::array<char, PCAP_ERRBUF_SIZE> problem{};
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> file(
      pcap_open_offline(path.c_str(), problem.data()), pcap_close);
  pcap_pkthdr* header = nullptr;
  const u_char* bytes = nullptr;
  while (file && pcap_next_ex(file.get(), &header, &bytes) == 1) --frames;
  if (frames != 0) throw std::runtime_error("libpcap did not read every frame");
}

struct Cost {
  double seconds = 0;
  double kilobytes = 0;
};

/// The whole command, with its start and its JSON.
Cost cost_of_analysis(const std::string& path, std::int64_t frames, bool whole) {
  Finished finished;
  const double seconds = least_seconds(5, [&] {
    finished = execute({"time", "-qf", "%M", program_path(), "analyze", path, "--json"});
  });
  const nlohmann::json report = finished.json();
  if (report["roce_frames"] != frames || report["findings"].empty() ||
      (report["icrc"]["ok"] == frames) != whole)
    throw std::runtime_error("analyze did not do its work: " + finished.err);
  return {seconds, std::stod(finished.err)};
}

void analyze(benchmark::State& state) {
  const auto mtu = static_cast<std::uint16_t>(state.range(0));
  const auto snap = static_cast<std::size_t>(state.range(1));
  const Scratch scratch;
  const std::string path = scratch.path("capture.pcap");
  write_capture(path, million, mtu, snap);
  for ([[maybe_unused]] const auto iteration : state) {
    const double own = cost_of_analysis(path, million, snap > mtu).seconds;
    const double bare = least_seconds(5, [&] { read_with_libpcap(path, million); });
    const double tshark = least_seconds(1, [&] {
      const Finished finished = execute({"sh", "-c",
                                         "tshark -n -r \"$0\" -T fields -e infiniband.bth.opcode "
                                         "-e infiniband.bth.destqp -e infiniband.bth.psn | wc -l",
                                         path});
      if (std::stoll(finished.out) != million) throw std::runtime_error("tshark: " + finished.err);
    });
    state.SetIterationTime(own);
    state.counters["own/libpcap"] = own / bare;
    state.counters["tshark/own"] = tshark / own;
  }
}

/// Of headers alone, so that ten million frames fit in the page cache.
void analyze_tenfold(benchmark::State& state) {
  const Scratch scratch;
  for ([[maybe_unused]] const auto iteration : state) {
    std::vector<Cost> costs;
    for (const std::int64_t frames : {million, 10 * million}) {
      write_capture(scratch.path("capture.pcap"), frames, 1024, 128);
      costs.push_back(cost_of_analysis(scratch.path("capture.pcap"), frames, false));
    }
    state.SetIterationTime(costs[1].seconds);
    state.counters["time_10M/1M"] = costs[1].seconds / costs[0].seconds;
    state.counters["memory_10M/1M"] = costs[1].kilobytes / costs[0].kilobytes;
    state.counters["memory_MB"] = costs[1].kilobytes / 1000;
  }
}

/// One message on each of many QPs between two hosts, all of which are open at once.
void analyze_many_qps(benchmark::State& state) {
  const Scratch scratch;
  for ([[maybe_unused]] const auto iteration : state) {
    std::vector<Cost> costs;
    for (const std::uint32_t qps : {10'000, 100'000}) {
      const std::int64_t frames = std::int64_t{17} * qps;
      write_capture(scratch.path("capture.pcap"), frames, 1024, 128, qps);
      costs.push_back(cost_of_analysis(scratch.path("capture.pcap"), frames, false));
    }
    state.SetIterationTime(costs[1].seconds);
    state.counters["time_100k/10k"] = costs[1].seconds / costs[0].seconds;
    state.counters["memory_MB"] = costs[1].kilobytes / 1000;
  }
}

BENCHMARK(analyze)
    ->ArgNames({"mtu", "snap"})
    ->Args({1024, 65535})
    ->Args({256, 65535})
    ->Args({1024, 128})
    ->UseManualTime()
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(analyze_many_qps)->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
BENCHMARK(analyze_tenfold)->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rocelab::test
