#include "lab.hpp"
#include "wire/capture/reader.hpp"
#include "wire/frame.hpp"

namespace rocelab::test {
namespace {

struct Loss {
  const char* name;
  const char* message_size;
  const char* events;
  bool draws_nak = true;
};

/// No probe makes any of these losses. Each NAK is held until the sender has sent all that it has,
/// since how far an emulated guest gets before it reacts is a matter of chance.
constexpr auto losses = std::to_array<Loss>({
    {"the middle of a long message", "11KiB", "{action = 'drop', packet = 29}"},
    {"the first packet of a message", "7KiB", "{action = 'drop', packet = 14}"},
    {"a message of one packet", "100B", "{action = 'drop', packet = 3}"},
    {"the last packet", "6KiB", "{action = 'drop', packet = 29}", false},
    {"the last ACK", "3KiB", "{action = 'drop', on = 'ack', nth = 5}", false},
    {"a packet and its resend", "9KiB",
     "{action = 'drop', packet = 22}, {action = 'drop', packet = 22, round = 2}"},
    {"a packet, and a later one in the resend", "9KiB",
     "{action = 'drop', packet = 12}, {action = 'drop', packet = 31, round = 2}"},
});

class SoftRoceTwin : public Lab {
 protected:
  /// The PSNs of the sender's requests in the order sent, counted from its first.
  std::vector<std::int64_t> sent(const Loss& loss, const std::string& bench_path) const {
    const char* const hold =
        loss.draws_nak ? ", {action = 'delay', on = 'nak', every = 1, delay = '300ms'}" : "";
    const std::string scenario = fmt::format(
        "play = 'receiver'\nflow = [{{messages = 5, message_size = '{}', timeout_code = 19}}]\n"
        "event = [{}{}]",
        loss.message_size, loss.events, hold);
    const Finished finished = in_lab({"run", scratch.write("s.toml", scenario), "--bench",
                                      bench_path, "--tap", scratch.path("tap.pcap")});
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;

    std::optional<Psn> first;
    std::vector<std::int64_t> psns;
    read_captures({scratch.path("tap.pcap")}, [&](const CapturedFrame& frame) {
      const std::optional<ParsedFrame> parsed = parse_frame(frame.bytes);
      if (!parsed || !parsed->packet.is_from_requester()) return;
      first = first.value_or(parsed->packet.psn);
      psns.push_back((parsed->packet.psn.value() - first->value()) % Psn::modulus);
    });
    return psns;
  }
};

TEST_F(SoftRoceTwin, PredictsWhichPacketsTheGuestResends) {
  const std::string guest = bench("sender");
  const Finished probed = in_lab({"probe", guest, "sender.recovery", "sender.nak_reaction",
                                  "sender.ack_timeout", "sender.timeout_backoff",
                                  "sender.retry_count", "sender.messages_in_flight", "--json"});
  ASSERT_EQ(probed.status, 0) << probed.out << probed.err;
  scratch.write("guest.json", probed.out);
  const std::string model = "[sender]\nmodel = 'guest.json'\n";
  const std::string twin = scratch.write("twin.toml", model);

  for (const Loss& loss : losses) {
    const std::vector<std::int64_t> predicted = sent(loss, twin);
    EXPECT_NE(std::ranges::adjacent_find(predicted, std::greater_equal()), predicted.end())
        << loss.name << ": nothing was resent";
    EXPECT_EQ(sent(loss, guest), predicted) << loss.name;
  }

  const std::string other = scratch.write("other.toml", model + "recovery = 'go-back-0'");
  EXPECT_NE(sent(losses.front(), other), sent(losses.front(), twin));
}

}  // namespace
}  // namespace rocelab::test
