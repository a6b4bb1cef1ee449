// Any bytes, as a capture file and as one frame of each link type, must be analysed or refused.

#include "common/error.hpp"
#include "wire/capture/dissect.hpp"
#include "wire/cm.hpp"
#include "wire/frame.hpp"
#include "workflows/analysis/analyzer.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace rocelab;
  const Octets bytes(data, size);
  const auto length = static_cast<std::uint32_t>(size);
  for (const LinkType link :
       {LinkType::raw_ip, LinkType::linux_cooked, LinkType::linux_cooked_2, LinkType::erf})
    dissect({{}, bytes, length, link});
  // The engines' parser takes fewer frames, and must agree on those.
  const Dissection found = dissect({{}, bytes, length});
  if (const auto parsed = parse_frame(bytes);
      parsed && found.placement == Dissection::Placement::none &&
      (found.packet != parsed->packet || parsed->icrc_ok != (found.icrc == Dissection::Icrc::ok)))
    __builtin_trap();
  parse_cm(bytes);

  try {
    analysis::Analyzer analyzer;
    const CaptureSummary reading =
        read_capture("input", stream_of(bytes), [&](CapturedFrame frame) {
          // A copy of its own lets the sanitizer see a read past the frame's end.
          const Frame own(frame.bytes.begin(), frame.bytes.end());
          frame.bytes = own;
          analyzer.add(frame);
        });
    analyzer.finish(reading);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
