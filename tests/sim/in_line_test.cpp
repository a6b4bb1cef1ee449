// The tester as the switch between two guests, witnessed by a capture on each guest's own tap.

#include "lab.hpp"
#include "wire/capture/reader.hpp"
#include "wire/frame.hpp"
#include "wire/pause.hpp"

namespace rocelab::test {
namespace {

using testing::ElementsAre;

class InLine : public Lab {
 protected:
  /// A RoCE packet at a guest, with its PSN counted from the first request's.
  struct Seen {
    Packet packet;
    bool intact;
    std::int32_t place;
  };
  struct Witness {
    json result;
    std::vector<Seen> at_sender, at_receiver;
    std::vector<Pause> pauses;
  };

  std::string both_guests(const std::string& interfaces) const {
    return scratch.write("line.toml",
                         tester("address = '192.0.2.10'\nallow_stalls = true", interfaces) +
                             host("sender", {}) +
                             host("receiver", {.address = "192.0.2.2", .launch = in_guest("b")}));
  }

  /// Five WRITEs of four packets. A bridge passes no pause frame, so those are caught before it.
  Witness witness(const std::string& events, const std::string& bench_path,
                  const char* verb = "write") const {
    const Words capturing{"bash", "-c", R"(for link in tap-a tap-b tester0-br; do
          dumpcap -q -P -i $link -w "$0/$link.pcap" 2>"$0/$link.log" & dumpers+=($!)
          until grep -qs File: "$0/$link.log"; do kill -0 $! || exit 99; sleep 0.05; done
        done
        "$@"; status=$?; sleep 1; kill "${dumpers[@]}"; wait; rm "$0"/*.log; exit $status)",
                          scratch.path("")};
    const std::string scenario = fmt::format(
        "play = 'switch'\nflow = [{{verb = '{}', messages = 5, message_size = '4KiB', timeout_code "
        "= 19}}]\nevent = [{}]",
        verb, events);
    const Finished finished = in_lab(
        {"run", scratch.write("s.toml", scenario), "--bench", bench_path, "--json"}, capturing);
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    Witness seen{finished.json()};
    std::optional<Psn> first;
    for (const auto& tap :
         {std::pair{"tap-a.pcap", &seen.at_sender}, {"tap-b.pcap", &seen.at_receiver}}) {
      read_captures({scratch.path(tap.first)}, [&](const CapturedFrame& frame) {
        const std::optional<ParsedFrame> parsed = parse_frame(frame.bytes);
        if (!parsed) return;
        first = first.value_or(parsed->packet.psn);
        tap.second->push_back(
            {parsed->packet, parsed->icrc_ok, parsed->packet.psn.distance_from(*first)});
      });
    }
    read_captures({scratch.path("tester0-br.pcap")}, [&](const CapturedFrame& frame) {
      if (const std::optional<Pause> pause = parse_pause(frame.bytes))
        seen.pauses.push_back(*pause);
    });
    EXPECT_EQ(seen.result["totals"]["messages"], 5);
    return seen;
  }

  static std::vector<int> places(const std::vector<Seen>& packets,
                                 const std::function<bool(const Seen&)>& wanted,
                                 std::size_t most = 99) {
    std::vector<int> found;
    for (const Seen& seen : packets) {
      if (wanted(seen) && found.size() < most) found.push_back(seen.place);
    }
    return found;
  }
  static std::vector<int> places(const std::vector<Seen>& packets, PacketKind kind,
                                 std::size_t most = 99) {
    return places(packets, [&](const Seen& seen) { return seen.packet.kind() == kind; }, most);
  }
};

class BetweenTwoPorts : public InLine {
 protected:
  void SetUp() override {
    Lab::SetUp();
    if (!IsSkipped()) lab({"cable", "line"});
  }
  ~BetweenTwoPorts() override { lab({"cable", "bridge"}); }

  Witness on_packet_3(const std::string& action) const {
    return witness("{packet = 3, action = " + action + "}", both_guests("['tester0', 'tester1']"));
  }
};

TEST_F(BetweenTwoPorts, ADropAndACorruptionLoseOnlyThePacketNamed) {
  const Witness dropped = on_packet_3("'drop'");
  EXPECT_THAT(places(dropped.at_sender, PacketKind::data, 5), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(places(dropped.at_receiver, PacketKind::data, 5), ElementsAre(0, 1, 2, 4, 5));
  EXPECT_THAT(places(dropped.at_sender, PacketKind::nak), ElementsAre(3));

  const Witness corrupted = on_packet_3("'corrupt'");
  const auto damaged = [](const Seen& seen) { return !seen.intact; };
  EXPECT_THAT(places(corrupted.at_sender, damaged), ElementsAre());
  EXPECT_THAT(places(corrupted.at_receiver, damaged), ElementsAre(3));
}

TEST_F(BetweenTwoPorts, AMarkAndADuplicateChangeOnlyThePacketNamed) {
  EXPECT_THAT(places(on_packet_3("'mark'").at_receiver,
                     [](const Seen& seen) { return seen.packet.is_marked() && seen.intact; }),
              ElementsAre(3));
  std::vector<int> data = places(on_packet_3("'duplicate'").at_receiver, PacketKind::data);
  EXPECT_EQ(data.size(), 21U);
  EXPECT_EQ(std::ranges::count(data, 3), 2);
}

TEST_F(BetweenTwoPorts, ADelayAndAReorderingLetLaterPacketsPass) {
  for (const char* action : {"'delay', delay = '300ms'", "'reorder', delay = '300ms'"})
    EXPECT_THAT(places(on_packet_3(action).at_receiver, PacketKind::data, 5),
                ElementsAre(0, 1, 2, 4, 5))
        << action;
}

TEST_F(BetweenTwoPorts, AnswersReachTheSenderAndNeverLeftTheReceiver) {
  const Witness nak = on_packet_3("'nak'");
  EXPECT_THAT(places(nak.at_sender, PacketKind::nak), ElementsAre(3));
  EXPECT_THAT(places(nak.at_receiver, PacketKind::nak), ElementsAre());

  const auto is_rnr = [](const Seen& seen) { return seen.packet.aeth.is_rnr_nak() && seen.intact; };
  const Witness rnr = on_packet_3("'rnr'");
  EXPECT_THAT(places(rnr.at_sender, is_rnr), ElementsAre(3));
  EXPECT_THAT(places(rnr.at_receiver, is_rnr), ElementsAre());
  EXPECT_EQ(rnr.result["totals"]["rnr_naks"], 1);

  EXPECT_EQ(places(on_packet_3("'cnp'").at_sender, PacketKind::cnp).size(), 1U);
  EXPECT_THAT(on_packet_3("'pause', length = '5120ns'").pauses,
              ElementsAre(Pause::of(only(3), 1000)));
}

TEST_F(BetweenTwoPorts, AnAckAndAReadResponseCanBeLost) {
  const std::string bench_path = both_guests("['tester0', 'tester1']");
  const Witness ack = witness("{action = 'drop', on = 'ack', packet = 7}", bench_path);
  EXPECT_THAT(places(ack.at_receiver, PacketKind::ack), ElementsAre(3, 7, 11, 15, 19));
  EXPECT_THAT(places(ack.at_sender, PacketKind::ack), ElementsAre(3, 11, 15, 19));
  EXPECT_THAT(places(witness("{action = 'drop', packet = 2}", bench_path, "read").at_sender,
                     PacketKind::response, 4),
              ElementsAre(0, 1, 3, 4));
}

TEST_F(InLine, OnOneArmWorksOnceItsCommandsAreRun) {
  const std::string bench_path = both_guests("'tester0'");
  const Words arguments{
      "run",
      scratch.write("plain.toml", "play = 'switch'\nflow = [{messages = 5, message_size = '8B'}]"),
      "--bench", bench_path, "--json"};
  const Finished bypassed = in_lab(arguments);
  EXPECT_EQ(bypassed.status, 1);
  EXPECT_THAT(bypassed.out, testing::HasSubstr("point the hosts at it first"));

  Words dry = arguments;
  dry.emplace_back("--dry-run");
  const json plan = in_lab(dry).json();
  const auto run_commands = [&](const char* key) {
    for (const std::string line : plan[key]) {
      // BusyBox's shell prefers its own ip, which cannot change neighbours.
      guest_says("ip() { /opt/bin/ip \"$@\"; }; " + line.substr(line.find(": ") + 2),
                 line.starts_with("on 192.0.2.1:") ? "a" : "b");
    }
  };
  run_commands("before");
  const Witness seen =
      witness("{action = 'drop', packet = 3}, {action = 'cnp', packet = 1}", bench_path);
  run_commands("afterwards");
  EXPECT_THAT(places(seen.at_receiver, PacketKind::data, 5), ElementsAre(0, 1, 2, 4, 5));
  EXPECT_EQ(places(seen.at_sender, PacketKind::cnp).size(), 1U);
  EXPECT_THAT(in_lab(arguments).out, testing::HasSubstr("point the hosts at it first"));
}

}  // namespace
}  // namespace rocelab::test
