#pragma once

#include <string>

#include "common/files.hpp"
#include "common/units.hpp"
#include "wire/octets.hpp"

struct pcap_dumper;

namespace rocelab {

/// Writes Ethernet frames to a nanosecond pcap file, which gets its name only on `commit`.
class PcapWriter {
 public:
  explicit PcapWriter(const std::string& path);

  void write(Time time, Octets frame);
  /// `length` is the frame's original length, before truncation.
  void write(std::chrono::nanoseconds since_epoch, Octets frame, std::size_t length);
  /// Whether a write has failed, in which case `commit` will throw.
  bool has_failed() const { return std::ferror(file_.stream()) != 0; }
  void commit() { file_.commit(); }

 private:
  OutputFile file_;
  /// libpcap's handle on the stream of `file_`, which owns the stream.
  pcap_dumper* dumper_;
};

}  // namespace rocelab
