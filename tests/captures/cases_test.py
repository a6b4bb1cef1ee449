"""Captures of situations from production networks, each with the answer that it must give."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CASES = Path(__file__).parent / "cases"


class Cases(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tool(self, *words):
        subprocess.run(words, cwd=self.folder, check=True, capture_output=True)

    def rocelab(self, status, *words, **options):
        run = subprocess.run([ROCELAB, *words, "--json"], cwd=self.folder, capture_output=True,
                             check=False, **options)
        self.assertEqual(run.returncode, status, run.stderr)
        return json.loads(run.stdout)

    def analyze(self, case, kinds, *names):
        """Checks the kinds of finding and the status, and that a pipe gives what a file does."""
        files = [CASES / case / f"{name}.pcap.gz" for name in names or ["in"]]
        status = 1 if kinds else 0
        report = self.rocelab(status, "analyze", *files)
        self.assertEqual(list(dict.fromkeys(one["kind"] for one in report["findings"])), kinds)
        if len(files) == 1:
            piped = self.rocelab(status, "analyze", "-", input=files[0].read_bytes())
            for key in ("findings", "totals", "warnings", "connections"):
                self.assertEqual(piped[key], report[key])
        return report

    def tap(self, scenario, *flags):
        self.rocelab(0, "run", scenario, *flags, "--engine", "model", "--tap", "tap.pcap")

    def assert_warns(self, report, text):
        self.assertIn(text, " ".join(report["warnings"]))

    @staticmethod
    def qps_of(connection):
        return [end["qp"] for end in connection["ends"]]

    @staticmethod
    def flow_of(report):
        return report["connections"][0]["flows"][0]

    def test_acks_stamped_before_their_data(self):
        report = self.analyze("ack-stored-before-data", [])
        self.assertEqual(list(map(self.qps_of, report["connections"])), [[0x11, 0x22]])
        self.assert_warns(report, "ahead of the opposite direction's")
        self.assertEqual(report["revealed_traits"], [])

    def test_answers_from_port_4791(self):
        report = self.analyze("answers-from-port-4791", ["wrong_udp_port"])
        self.assertEqual(report["findings"][0]["frames"], [2, 4, 6])
        self.assert_warns(report, "another UDP port than 4791")

    def test_rejected_connection(self):
        report = self.analyze("cm-rejected", ["connection_rejected"])
        self.assertIn("reason 8 (invalid service ID", report["findings"][0]["text"])
        self.tool("editcap", "-s", "128", CASES / "cm-rejected/in.pcap.gz", "cut.pcap")
        self.assertEqual(self.rocelab(1, "analyze", "cut.pcap")["findings"], report["findings"])

    def test_unanswered_connection(self):
        report = self.analyze("cm-unanswered", ["connection_unanswered"])
        self.assertIn("8 ConnectRequests", report["findings"][0]["text"])
        self.tool("editcap", "-r", CASES / "cm-unanswered/in.pcap.gz", "first.pcap", "1")
        self.rocelab(3, "analyze", "first.pcap")

    def test_rewritten_class(self):
        report = self.analyze("dscp-rewrite-unseen", ["dscp_rewritten", "ecn_cleared"],
                              "before", "after")
        finding = report["findings"][0]
        self.assertIn("from 26 to 0", finding["text"])
        hop = report["hops"][finding["hop"]]
        self.assertRegex(f"{hop['source']} {hop['from']} {hop['to']}", "^10.0.0.1 .*before.*after")

    def test_flush_and_atomic_write(self):
        report = self.analyze("flush-counted-missed", [])
        self.assertEqual(report["warnings"], [])
        self.assertEqual(report["connections"][0]["frames"], 10)

    def test_goodput_with_holes(self):
        flow = self.flow_of(self.analyze("goodput-with-capture-holes", []))
        self.assertAlmostEqual(flow["goodput_bps"] / 1e9, 96, delta=1.5)
        self.assertGreater(flow["estimated_packets"], 0)

    def test_marks_without_cnps_are_not_healthy(self):
        case = CASES / "localize-healthy-without-cnps"
        verdict = self.rocelab(3, "localize", case / "bench.toml", "--capture",
                               case / "in.pcap.gz", "--engine", "model")
        self.assertEqual(verdict["verdict"], "inconclusive")

    def test_marks_in_the_second_copy(self):
        for names, marks_by_hop in ((["in"], [100, 0]), (["before", "after"], [100, 0]),
                                    (["after"], [])):
            report = self.analyze("marks-lost-in-second-copy", ["marks_without_cnps"], *names)
            self.assertEqual(report["totals"]["ce_marked"], 100)
            self.assertEqual([hop["marked"] for hop in report["hops"]], marks_by_hop)

    def test_merged_taps(self):
        self.tap(CASES / "merged-taps/s.toml")
        for offset in ("0.0000004", "0.000005", "0.000018", "0.003"):
            self.tool("editcap", "-t", offset, "tap.pcap", "later.pcapng")
            self.tool("mergecap", "-w", "merged.pcapng", "tap.pcap", "later.pcapng")
            for files in (["merged.pcapng"], ["tap.pcap", "later.pcapng"]):
                with self.subTest(offset=offset, files=files):
                    report = self.rocelab(0, "analyze", *files)
                    self.assertEqual(2 * report["capture"]["doubled"], report["frames"])
                    self.assertEqual(report["totals"]["retransmitted"], 0)

    def test_wrappers(self):
        wrapped = [("mirror-other-wrappers", name)
                   for name in ("arista_ts", "vntag", "ipip", "srv6")]
        for case, name in [("mirror-nvidia-gre-8949", "in"), *wrapped]:
            report = self.analyze(case, ["loss", "nak_recovery"], name)
            self.assertEqual([finding["psn"] for finding in report["findings"]], [3, 3])

    def test_pause_storm_at_25g(self):
        report = self.analyze("pause-storm-25g", ["pause_storm"])
        self.assertEqual(report["link_rate"], {"bps": 25e9, "basis": "pause-refresh"})
        self.assert_warns(report, "--rate")
        told = self.rocelab(1, "analyze", CASES / "pause-storm-25g/in.pcap.gz", "--rate", "100Gbps")
        self.assertEqual([finding["kind"] for finding in told["findings"]], ["time_paused"])
        self.assertEqual(told["warnings"], [])

    def test_time_paused(self):
        case = CASES / "pauses-no-finding"
        self.tap(case / "inc1.toml", "--bench", case / "drain.toml")
        report = self.rocelab(1, "analyze", "tap.pcap")
        self.assertEqual([finding["kind"] for finding in report["findings"]], ["time_paused"])
        self.assertGreater(report["pauses"][0]["share"], 0.2)

    def test_reused_psn(self):
        report = self.analyze("psn-reused-after-empty-message", ["psn_reuse"])
        self.assertEqual(report["findings"][0]["frames"], [3, 5])

    def test_holes_in_reads_are_counted_once(self):
        report = self.analyze("read-holes-overcounted", [])
        # Of the 2,000 frames that were taken out, the last 200 or so leave no trace.
        self.assertIn(report["totals"]["missed_by_capture"], range(1750, 2001))

    def test_reordering_that_draws_a_nak(self):
        report = self.analyze("reorder-called-loss", ["reordering", "nak_recovery"])
        self.assertEqual(self.flow_of(report)["reordering"],
                         {"packets": 1, "max_depth": 1, "max_delay_ns": 500, "naks": 1})
        self.assertEqual((report["totals"]["retransmitted"], report["warnings"]), (5, []))
        self.rocelab(0, "reproduce", CASES / "reorder-called-loss/in.pcap.gz", "-o", "out.toml",
                     "--engine", "model")
        self.assertIn('action = "reorder"', (self.folder / "out.toml").read_text())

    def test_path_that_dies_after_idling(self):
        result = self.rocelab(0, "reproduce", CASES / "reproduce-dead-path-after-idle/in.pcap.gz",
                              "-o", "out.toml", "--engine", "model")
        self.assertIn("no_answer", result["came_back"])
        self.assertIn('action = "drop"', result["scenario_text"])

    def test_path_that_dies_with_a_short_timeout(self):
        result = self.rocelab(0, "reproduce", CASES / "short-timeout/in.pcap.gz", "-o", "out.toml",
                              "--engine", "model")
        self.assertIn("timeout_code = 6", result["scenario_text"])

    def test_qps_that_share_a_port_and_psns(self):
        report = self.analyze("same-port-mispaired", ["loss", "nak_recovery"])
        for finding in report["findings"]:
            self.assertEqual(self.qps_of(report["connections"][finding["connection"]]),
                             [0x42, 0x22])
        self.assertEqual(report["findings"][0]["side"], "before")
        self.assertEqual([connection["paired_by"] for connection in report["connections"]],
                         ["guess", "guess", "psn", "guess"])

    def test_second_run(self):
        self.assertEqual(len(self.analyze("second-run-called-timeout", [])["connections"]), 2)

    def test_short_timeout(self):
        report = self.analyze("short-timeout", ["no_answer", "timeout_recovery"])
        timeouts = report["findings"][1]
        self.assertEqual((timeouts["count"], timeouts["delay_ns"]["mean"]), (7, 262_000))

    def test_spraying(self):
        report = self.analyze("spray-false-collapse", [])
        self.assertEqual(report["totals"]["retransmitted"], 0)
        self.assertAlmostEqual(self.flow_of(report)["goodput_bps"] / 1e9, 77, delta=1)
        self.assertEqual([(one["trait"], one["value"]) for one in report["revealed_traits"]
                          if not one["at_most"]], [("receiver.out_of_order", "accept")])

    def verdict_on(self, bench, events):
        (self.folder / "bench.toml").write_text(bench)
        (self.folder / "scenario.toml").write_text(
            f"play = 'none'\nflow = [{{mtu = 4096, messages = 3}}]\nevent = [{events}]")
        subprocess.run([ROCELAB, "run", "scenario.toml", "--bench", "bench.toml", "--engine",
                        "model", "--tap", "tap.pcap"], cwd=self.folder, capture_output=True)
        run = subprocess.run([ROCELAB, "localize", "bench.toml", "--capture", "tap.pcap",
                              "--engine", "model", "--json"], cwd=self.folder, capture_output=True)
        verdict = json.loads(run.stdout)
        return verdict["verdict"], [cause["trait"] for cause in verdict["causes"]]

    def test_verdict_on_a_lost_last_ack(self):
        self.assertEqual(self.verdict_on("[sender]\n[receiver]\nacks_duplicates = false",
                                         "{action = 'drop', on = 'ack', nth = 3}"),
                         ("fault", ["receiver.acks_duplicates"]))

    def test_verdict_on_a_lost_tail(self):
        drops = ", ".join(f"{{action = 'drop', packet = 47, round = {n}}}" for n in range(1, 5))
        self.assertEqual(self.verdict_on("[sender]\nretry_count = 2\n[receiver]", drops),
                         ("fault", ["sender.retry_count"]))
        # A sender that never retries leaves a capture like one that was stopped early.
        self.assertEqual(self.verdict_on("[sender]\nretry_count = 0\n[receiver]", drops),
                         ("inconclusive", []))

    def test_short_timeout_is_not_blamed_for_the_receivers_silence(self):
        (self.folder / "bench.toml").write_text(
            "[sender]\nack_timeout = '5ms'\n[receiver]\nacks_duplicates = false\n")
        (self.folder / "s.toml").write_text(
            "play = 'none'\nflow = [{messages = 2, mtu = 4096}]\n"
            "event = [{action = 'drop', on = 'ack', nth = 2}]\n")
        subprocess.run([ROCELAB, "run", "s.toml", "--bench", "bench.toml", "--engine", "model",
                        "--tap", "tap.pcap"], cwd=self.folder, capture_output=True, check=False)
        report = self.rocelab(3, "localize", "bench.toml", "--capture", "tap.pcap", "--engine",
                              "model")
        self.assertIn("stops answering", report["reason"])


if __name__ == "__main__":
    ROCELAB = str(Path(sys.argv.pop(1)).resolve())
    unittest.main()
