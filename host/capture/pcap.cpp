#include "capture/pcap.hpp"

#include <array>

#include <pcap/pcap.h>

#include "base/error.hpp"

namespace rocelab {
namespace {

using Handle = std::unique_ptr<pcap_t, void (*)(pcap_t*)>;

pcap_dumper* start_file(std::FILE* stream) {
  constexpr int snap_length = 65535;
  const Handle format(
      pcap_open_dead_with_tstamp_precision(DLT_EN10MB, snap_length, PCAP_TSTAMP_PRECISION_NANO),
      pcap_close);
  pcap_dumper* dumper = format ? pcap_dump_fopen(format.get(), stream) : nullptr;
  if (dumper == nullptr) throw RunError("libpcap could not start a capture file");
  return dumper;
}

}  // namespace

PcapWriter::PcapWriter(const std::string& path)
    : file_(path), dumper_(start_file(file_.stream())) {}

void PcapWriter::write(Time time, Octets frame) {
  const auto nanoseconds = std::chrono::round<std::chrono::nanoseconds>(time.time_since_epoch());
  pcap_pkthdr header{};
  header.ts.tv_sec = nanoseconds / 1s;
  header.ts.tv_usec = (nanoseconds % 1s).count();
  header.caplen = header.len = static_cast<bpf_u_int32>(frame.size());
  pcap_dump(reinterpret_cast<u_char*>(dumper_), &header, frame.data());
}

void read_capture(const std::string& path, const std::function<void(const CapturedFrame&)>& visit) {
  std::array<char, PCAP_ERRBUF_SIZE> problem{};
  const Handle file(pcap_open_offline_with_tstamp_precision(
                        path.c_str(), PCAP_TSTAMP_PRECISION_NANO, problem.data()),
                    pcap_close);
  if (!file) throw InputError("{}: is not a readable capture: {}", path, problem.data());
  if (pcap_datalink(file.get()) != DLT_EN10MB) {
    throw InputError("{}: is not an Ethernet capture; capture on one Ethernet interface", path);
  }
  pcap_pkthdr* header = nullptr;
  const u_char* bytes = nullptr;
  int status = 0;
  while ((status = pcap_next_ex(file.get(), &header, &bytes)) == 1) {
    visit({std::chrono::seconds(header->ts.tv_sec) + std::chrono::nanoseconds(header->ts.tv_usec),
           {bytes, header->caplen}});
  }
  if (status == PCAP_ERROR) throw InputError("{}: {}", path, pcap_geterr(file.get()));
}

}  // namespace rocelab
