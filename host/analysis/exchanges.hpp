#pragma once

#include "analysis/ways.hpp"

namespace rocelab::analysis {

/// Pairs ways by what their ends tell each other before they send: CM's messages, and perftest's
/// keys over TCP.
class Exchanges {
 public:
  /// `ways` must outlive it.
  explicit Exchanges(Ways& ways) : ways_(ways) {}

  void take_cm(const Dissection& frame);
  void take_tcp(const Dissection& frame);

 private:
  struct Offer {
    End end;
    Psn psn;
    bool answered = false;
  };
  /// An address, and a CM's id or a TCP port.
  using Speaker = std::pair<IpAddress, std::uint32_t>;

  void offer(const Speaker& speaker, const Offer& offer);
  void answer(const Speaker& to, const Offer& answer, Pairing by);

  Ways& ways_;
  std::map<Speaker, Offer> offers_;
};

}  // namespace rocelab::analysis
