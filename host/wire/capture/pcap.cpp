#include "wire/capture/pcap.hpp"

#include <memory>

#include <pcap/pcap.h>

#include "common/error.hpp"

namespace rocelab {
namespace {

pcap_dumper* start_file(std::FILE* stream) {
  constexpr int snap_length = 65535;
  const std::unique_ptr<pcap_t, void (*)(pcap_t*)> format(
      pcap_open_dead_with_tstamp_precision(DLT_EN10MB, snap_length, PCAP_TSTAMP_PRECISION_NANO),
      pcap_close);
  pcap_dumper* dumper = format ? pcap_dump_fopen(format.get(), stream) : nullptr;
  if (dumper == nullptr) throw RunError("libpcap could not start a capture file");
  return dumper;
}

}  // namespace

PcapWriter::PcapWriter(const std::string& path)
    : file_(path, FileKind::capture), dumper_(start_file(file_.stream())) {}

void PcapWriter::write(Time time, Octets frame) {
  write(std::chrono::round<std::chrono::nanoseconds>(time.time_since_epoch()), frame, frame.size());
}

void PcapWriter::write(std::chrono::nanoseconds since_epoch, Octets frame, std::size_t length) {
  pcap_pkthdr header{};
  header.ts.tv_sec = since_epoch / 1s;
  header.ts.tv_usec = (since_epoch % 1s).count();  // nanoseconds, in this file format
  header.caplen = static_cast<bpf_u_int32>(frame.size());
  header.len = static_cast<bpf_u_int32>(length);
  pcap_dump(reinterpret_cast<u_char*>(dumper_), &header, frame.data());
}

}  // namespace rocelab
