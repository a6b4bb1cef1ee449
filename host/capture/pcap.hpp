#pragma once

#include <string>

#include "base/files.hpp"
#include "wire/octets.hpp"
#include "wire/units.hpp"

struct pcap_dumper;

namespace rocelab {

/// Writes Ethernet frames to a nanosecond pcap file, which appears at `commit`.
class PcapWriter {
 public:
  explicit PcapWriter(const std::string& path);

  void write(Time time, Octets frame);
  /// `length` is that of the frame before it was cut.
  void write(std::chrono::nanoseconds since_epoch, Octets frame, std::size_t length);
  /// Then `commit` will throw, and there is no point in going on.
  bool has_failed() const { return std::ferror(file_.stream()) != 0; }
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  pcap_dumper* dumper_;  // libpcap's view of file_'s stream, which owns it
};

}  // namespace rocelab
