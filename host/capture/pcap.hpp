#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/files.hpp"
#include "wire/octets.hpp"
#include "wire/units.hpp"

struct pcap_dumper;

namespace rocelab {

/// Writes whole Ethernet frames to a nanosecond pcap file, which appears at `commit`.
class PcapWriter {
 public:
  explicit PcapWriter(const std::string& path);

  void write(Time time, Octets frame);
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  pcap_dumper* dumper_;  // libpcap's view of file_'s stream, which owns it
};

struct CapturedFrame {
  std::chrono::nanoseconds since_epoch;
  Octets bytes;
};

/// Visits the frames of an Ethernet capture in file order. Throws InputError if it cannot be read.
void read_capture(const std::string& path, const std::function<void(const CapturedFrame&)>& visit);

}  // namespace rocelab
