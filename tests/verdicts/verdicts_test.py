"""verdicts_test.py PROGRAM [SUITE]: benches that must not be called healthy, or blamed wrongly."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

PROGRAM = Path(sys.argv.pop(1)).resolve()
HERE = Path(__file__).resolve().parent
ALL_ROLES = "[sender]\n[switch]\n[receiver]\n"
IN_PLACE = "[tester]\nin_place = true\n[switch]\nload = 0.5\n"


def with_jitter(jitter: str, **keys: str) -> str:
    return "".join(f"[{role}]\njitter = '{jitter}'\n{keys.get(role, '')}\n"
                   for role in ("sender", "switch", "receiver"))


def causes_of(result: Any) -> list[str]:
    return [cause["trait"] for cause in result["causes"]]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def use(self, case: str) -> None:
        shutil.copytree(HERE / case, self.folder, dirs_exist_ok=True)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def text(self, line: str) -> str:
        return subprocess.run([PROGRAM, *line.split(), "--engine", "model"], cwd=self.folder,
                              capture_output=True, text=True).stdout

    def rocelab(self, line: str) -> Any:
        return json.loads(self.text(line + " --json"))

    def trait(self, bench: str, name: str) -> Any:
        self.write("one.toml", bench)
        return self.rocelab(f"probe one.toml {name}")["traits"][name]


class Symptoms(Case):
    def test_a_qp_that_fails_on_a_few_seeds(self) -> None:
        self.use("rare-collapse")
        result = self.rocelab("localize bench.toml --scenario scenario.toml")
        self.assertEqual(causes_of(result), ["receiver.acks_duplicates"])
        self.assertEqual([(one["metric"], one["ill_seeds"]) for one in result["symptoms"]],
                         [("failed_qps", 2)])

    def test_a_qp_that_fails_on_sound_devices_too_is_not_healthy(self) -> None:
        self.write("bench.toml", "[sender]\n[receiver]\n")
        self.write("dead.toml", "play = 'none'\n[[flow]]\nmessages = 1\n"
                                "[[event]]\naction = 'drop'\nevery = 1\n")
        result = self.rocelab("localize bench.toml --scenario dead.toml")
        self.assertEqual((result["verdict"], result["reason"]),
                         ("inconclusive", "the expected devices have the symptom too"))

    def test_one_starved_flow(self) -> None:
        self.use("starved-flow")
        result = self.rocelab("localize bench.toml --scenario scenario.toml")
        self.assertEqual(causes_of(result), ["switch.pfc_watchdog"])
        self.assertIn("completion of flow 1", [one["metric"] for one in result["symptoms"]])

    def test_drops_in_a_lossless_class(self) -> None:
        self.use("lossless-drops")
        result = self.rocelab("localize head.toml --scenario inc.toml")
        self.assertEqual(causes_of(result), ["switch.pfc_headroom"])
        self.assertEqual(self.rocelab("qualify head.toml inc --scenario inc.toml")["verdict"],
                         "fault")

    def test_ordinary_jitter_in_a_small_flow_is_no_symptom(self) -> None:
        self.write("bench.toml", ALL_ROLES.replace("\n", "\njitter = '150ns'\n"))
        self.write("two.toml", "play = 'none'\n[[flow]]\nmessages = 20\n[[flow]]\nstart = '1ms'\n"
                               "latency = true\nmessages = 10\n")
        self.assertEqual(self.rocelab("localize bench.toml --scenario two.toml")["verdict"],
                         "healthy")

    def test_a_finding_of_a_capture_that_no_device_explains(self) -> None:
        self.write("bench.toml", "[sender]\n[receiver]\n")
        self.write("loss.toml", "play = 'none'\n[[flow]]\n[[event]]\naction = 'drop'\npacket = 9\n")
        self.rocelab("run loss.toml --bench bench.toml --tap tap.pcap")
        result = self.rocelab("localize bench.toml --capture tap.pcap")
        self.assertTrue(result["capture"]["reproduced"])
        self.assertEqual(result["verdict"], "inconclusive")

    def expect_no_bystander_blamed(self, bench: str, scenario: str, cause: str) -> None:
        self.write("bench.toml", bench)
        self.write("lossy.toml", f"play = 'none'\n{scenario}")
        self.rocelab("run lossy.toml --bench bench.toml --tap tap.pcap")
        result = self.rocelab("localize bench.toml --capture tap.pcap")
        self.assertTrue(result["capture"]["reproduced"])
        self.assertNotEqual(result["verdict"], "healthy")
        self.assertLessEqual(set(causes_of(result)), {cause})

    def test_a_trait_that_only_shifts_traffic_against_an_outage_is_not_blamed(self) -> None:
        for bench in ("[sender]\njitter = '99.18ns'\n"
                      "[receiver]\njitter = '140.84ns'\naddress_cache = '4067KB'\n",
                      "[sender]\nack_timeout = '13ms'\n[receiver]\n"):
            with self.subTest(bench):
                self.expect_no_bystander_blamed(
                    bench + "acks_duplicates = false\n",
                    "flow = [{mtu = 4096, messages = 8}]\n"
                    "event = [{action = 'drop', on = 'ack', nth = 8}]",
                    "receiver.acks_duplicates")

    def test_a_symptom_that_only_the_replay_has_is_not_blamed(self) -> None:
        self.expect_no_bystander_blamed(
            "[sender]\njitter = '71ns'\nmessages_in_flight = 86\nretry_count = 0\n"
            "[receiver]\njitter = '51.6ns'\nack_delay = '8.6us'\n",
            "flow = [{mtu = 4096, messages = 7}]\nevent = [{action = 'drop', packet = 111}]",
            "sender.retry_count")

    def test_no_gallery_example_is_healthy_without_its_asserts(self) -> None:
        examples = HERE.parents[1].glob("examples/gallery/*/scenario.toml")
        with_asserts = [path for path in examples if "[[assert]]" in path.read_text()]
        self.assertGreater(len(with_asserts), 10)
        for path in with_asserts:
            with self.subTest(path.parent.name):
                self.write("plain.toml", path.read_text().split("[[assert]]")[0])
                shutil.copy(path.with_name("bench.toml"), self.folder)
                self.assertTrue(
                    causes_of(self.rocelab("localize bench.toml --scenario plain.toml")))

    def test_goodput_counts_the_acknowledged_part_of_a_message(self) -> None:
        self.use("goodput-zero")
        self.rocelab("sweep thr.toml --bench nic400.toml --vary flow.qps=1,1024 "
                     "--vary play=sender,receiver,none -o grid.csv")
        lines = (self.folder / "grid.csv").read_text().splitlines()
        heads, *rows = [line.split(",") for line in lines]
        self.assertEqual(len(rows), 6)
        for row in rows:
            self.assertAlmostEqual(float(row[heads.index("goodput_bps")]), 392e9, delta=4e9)

    def test_a_receiver_that_never_answers_gives_no_goodput(self) -> None:
        self.write("bench.toml", "[receiver]\nhang_after = '0ns'\n")
        self.write("long.toml", "play = 'sender'\nduration = '1ms'\n"
                                "[[flow]]\nmessages = 'unlimited'\nmessage_size = '1GiB'\n")
        self.assertEqual(self.rocelab("run long.toml --bench bench.toml")["totals"]["bytes"], 0)


class Bounds(Case):
    def test_a_marking_threshold_above_the_pause_threshold(self) -> None:
        self.use("ecn-called-never")
        result = self.rocelab("qualify goodsw.toml")
        kmin = result["traits"]["switch.ecn_kmin"]
        self.assertEqual(
            (result["causes"], kmin["high"], kmin["value"]), ([], "never", kmin["low"]))
        self.assertAlmostEqual(kmin["low"], 300_000, delta=2_000)
        self.assertEqual(causes_of(self.rocelab("localize xoff.toml --scenario pause.toml")),
                         ["switch.pfc_xoff"])

    def test_never_stays_where_the_whole_range_was_tried(self) -> None:
        deep = "[switch]\necn_kmin = 'never'\npfc_xoff = '16MB'\n"
        self.assertEqual(self.trait(deep, "switch.ecn_kmin")["value"], "never")
        self.assertEqual(self.trait("[switch]\npfc_xoff = 'never'\n", "switch.pfc_xoff")["value"],
                         "never")

    def test_a_queue_that_neither_pauses_nor_drops(self) -> None:
        xoff = self.trait("[switch]\npfc_xoff = 'never'\necn_kmax = '16MB'\n", "switch.pfc_xoff")
        self.assertEqual(xoff["high"], "never")
        self.assertAlmostEqual(xoff["value"], 18e6, delta=1e5)

    def test_a_drain_rate_above_max_rate(self) -> None:
        drain = self.trait("[tester]\nmax_rate = '10Gbps'\n[receiver]\n", "receiver.drain_rate")
        self.assertEqual((drain["value"], drain["low"], drain["high"]), (10e9, 10e9, "unlimited"))

    def test_a_twin_of_a_switch_that_never_marked_does_not_mark(self) -> None:
        self.write("bench.toml", "[switch]\necn_kmin = 'never'\n")
        self.rocelab("probe bench.toml --out probed")
        self.write("twin.toml", "[switch]\nmodel = 'probed/result.json'\n")
        self.write("incast.toml", "play = 'none'\n[[flow]]\nsenders = 8\nmtu = 4096\n")
        switch = self.rocelab("run incast.toml --bench twin.toml")["switch"]
        self.assertEqual((switch["marked"], switch["deepest_bytes"] > 4e6), (0, True))

    def test_a_twin_takes_the_reference_curve_where_the_bound_allows_it(self) -> None:
        self.use("ecn-called-never")
        self.rocelab("probe goodsw.toml --out probed")
        self.write("twin.toml", "[switch]\nmodel = 'probed/result.json'\n")
        self.assertGreater(self.rocelab("run pause.toml --bench twin.toml")["switch"]["marked"], 0)

    def test_a_bound_that_falls_far_short_is_not_passed(self) -> None:
        in_place = "[tester]\nin_place = true\n[switch]\nload = 0.6\n[receiver]\n"
        self.write("good.toml", in_place)
        self.write("bad.toml", in_place + "drain_rate = '1Gbps'\n")
        self.rocelab("qualify good.toml receiver --out good")
        for against in ("--baseline good/result.json", "--profile typical"):
            result = self.rocelab(f"qualify bad.toml receiver {against} --out bad")
            self.assertEqual(result["verdict"], "inconclusive")
        self.assertEqual(self.rocelab("compare good/result.json bad/result.json")["result"],
                         "undecided")

    def test_a_limit_above_max_rate_is_not_judged(self) -> None:
        for rate in ("10Gbps", "100Gbps"):
            self.write("bench.toml",
                       f"[link]\nrate = '400Gbps'\n[tester]\nmax_rate = '{rate}'\n[receiver]\n")
            result = self.rocelab("qualify bench.toml --profile typical")
            self.assertEqual(result["verdict"], "healthy")
            self.assertIn("receiver.drain_rate", result["coverage"]["not_judged"])

    def test_deploy_refuses_a_fingerprint_that_lacks_a_threshold(self) -> None:
        self.use("ecn-called-never")
        self.write("whole.toml", "[switch]\n")
        for line, lacking in (("goodsw.toml", "switch.ecn_kmin"),
                              ("whole.toml switch.latency", "switch.pfc_xoff")):
            self.rocelab(f"probe {line} --out probed")
            self.assertIn(lacking, self.rocelab(
                "fabric deploy zcube:2,2 --profile probed/result.json -o site")["error"])
        self.rocelab("probe whole.toml --out probed")
        self.assertNotIn("error", self.rocelab(
            "fabric deploy zcube:2,2 --profile probed/result.json -o site"))


class Noise(Case):
    def localize(self, bench: str, scenario: str) -> Any:
        self.write("bench.toml", bench)
        self.write("scenario.toml", f"play = 'none'\n{scenario}")
        return self.rocelab("localize bench.toml --scenario scenario.toml")

    def test_a_sound_bench_with_jitter_is_healthy(self) -> None:
        for jitter in ("1us", "5us"):
            with self.subTest(jitter):
                self.write("bench.toml", with_jitter(jitter))
                result = self.rocelab("localize bench.toml")
                self.assertEqual(result["verdict"], "healthy")
                cut_period = result["traits"]["sender.cut_period"]
                self.assertTrue(cut_period["low"] <= 4000 <= cut_period["high"], cut_period)

    def test_a_twin_has_the_jitter_of_its_device(self) -> None:
        result = self.localize(with_jitter("2us", sender="messages_in_flight = 4"),
                               "flow = [{messages = 1000, message_size = '1KiB'}]")
        self.assertEqual(causes_of(result), ["sender.messages_in_flight"])
        self.assertAlmostEqual(result["traits"]["receiver.nak_delay"]["spread_ns"], 2000, delta=300)
        goodput = result["symptoms"][0]
        self.assertAlmostEqual(goodput["twins"] / goodput["bench"], 1, delta=0.05)

    def test_jitter_that_hides_most_of_a_marking_ramp_leaves_pmax_open(self) -> None:
        pmax = self.trait("[switch]\njitter = '2us'\necn_kmin = '20KB'\necn_kmax = '40KB'\n"
                          "ecn_pmax = 1\n", "switch.ecn_pmax")
        self.assertEqual(pmax["high"], 1)

    def test_the_blamed_one_of_several_senders_comes_first(self) -> None:
        bench = ("[[sender]]\nname = 'a'\n[[sender]]\nname = 'b'\ncnp_reaction = 'never'\n"
                 "[switch]\n")
        self.localize(bench, "duration = '3ms'\n" + "".join(
            f"[[flow]]\nfrom = '{name}'\nmessages = 'unlimited'\nmtu = 4096\n" for name in "ab"))
        text = self.text("localize bench.toml --scenario scenario.toml")
        self.assertIn("fault in the sender b.", text)
        self.assertIn("roce_rp/enable", text)
        self.assertNotIn("not cleared: its twin", text)
        self.assertLess(text.index("The sender b:"), text.index("The sender a:"))

    def test_a_quick_nak_bounds_the_path_for_a_slow_ack(self) -> None:
        delay = self.trait(IN_PLACE + "[receiver]\nack_delay = '260us'\n", "receiver.ack_delay")
        self.assertTrue(250_000 < delay["low"] <= 260_000 <= delay["high"] < 270_000, delay)

    def test_the_increase_period_shows_through_a_loaded_switch(self) -> None:
        period = self.trait(IN_PLACE + "[sender]\njitter = '3us'\nincrease_period = '900us'\n",
                            "sender.increase_period")
        self.assertTrue(800_000 < period["low"] <= 900_000 <= period["high"] < 1_000_000, period)

    def test_jitter_does_not_lift_a_flow_above_what_the_load_leaves(self) -> None:
        self.write("bench.toml", with_jitter("3us", switch="load = 0.6"))
        self.write("bulk.toml", "play = 'none'\nflow = [{messages = 300, mtu = 4096}]\n")
        goodput = self.rocelab("run bulk.toml --bench bench.toml")["totals"]["goodput_bps"]
        self.assertTrue(30e9 < goodput < 42e9, goodput)


class Baselines(Case):
    def test_a_regression_behind_an_unknown_behaviour(self) -> None:
        self.use("regression-passes")
        self.rocelab("qualify fw1.toml --out fw1")
        for bench, trait in (("fw2", "sender.nak_reaction"), ("fw3", "sender.increase_period")):
            with self.subTest(bench):
                result = self.rocelab(f"qualify {bench}.toml --baseline fw1/result.json --out new")
                self.assertIn(trait, causes_of(result))
                self.assertEqual(self.rocelab("compare fw1/result.json new/result.json")["result"],
                                 "differs")

        result = self.rocelab("qualify fw1.toml --baseline fw1/result.json --seed 2 --out new")
        self.assertEqual(result["verdict"], "healthy")
        self.assertEqual(self.rocelab("compare fw1/result.json new/result.json")["result"], "same")

    def test_a_small_change_behind_an_unknown_behaviour_does_not_pass(self) -> None:
        sender = "[sender]\nselective_repeat = true\ncongestion_control = 'aimd'\n"
        self.write("bench.toml", sender)
        self.rocelab("qualify bench.toml --out old")
        for change in ("nak_reaction = '4us'", "increase_period = '330us'", "min_rate = '1Gbps'"):
            with self.subTest(change):
                self.write("bench.toml", sender + change)
                self.assertNotEqual(
                    self.rocelab(
                        "qualify bench.toml --baseline old/result.json")["verdict"], "healthy")

    def test_a_verdict_in_place_says_what_it_could_not_see(self) -> None:
        self.use("in-place-baseline")
        self.rocelab("qualify good.toml --out good")
        line = "qualify bad.toml --baseline good/result.json"
        result = self.rocelab(line)
        first_lines = self.text(line).split("\n\n")[0]
        self.assertEqual(causes_of(result), ["sender.increase_period"])
        for trait in ("sender.first_cut", "switch.lossless_dscp"):
            self.assertIn(trait, result["coverage"]["not_judged"])
            self.assertIn(trait, first_lines)
        self.assertEqual(sum(map(len, result["coverage"].values())), len(result["checks"]))

    def test_coverage_names_what_the_command_left_out(self) -> None:
        self.write("bench.toml", "[sender]\n[[receiver]]\nname = 'a'\n[[receiver]]\nname = 'b'\n")
        coverage = self.rocelab("qualify bench.toml --quick --device a")["coverage"]
        self.assertIn("receiver.ack_delay@a", coverage["judged"])
        self.assertLessEqual({"receiver.ack_delay@b", "receiver.drain_rate@a", "sender.recovery"},
                             set(coverage["not_judged"]))


class Typical(Case):
    def qualify(self, bench: str) -> Any:
        self.write("bench.toml", bench)
        return self.rocelab("qualify bench.toml --profile typical")

    def test_an_awful_nic_fails(self) -> None:
        self.use("awful-nic-passes")
        result = self.rocelab("qualify awful.toml --profile typical")
        self.assertEqual(causes_of(result), ["sender.pfc_reaction", "receiver.drain_rate"])

    def test_the_reference_devices_pass_at_any_rate(self) -> None:
        for rate in ("10Gbps", "100Gbps", "800Gbps"):
            with self.subTest(rate):
                result = self.qualify(f"[link]\nrate = '{rate}'\n{ALL_ROLES}")
                self.assertEqual((result["verdict"], result["accepted"]), ("healthy", []))

    def test_the_timeouts_of_a_connectx_6_pass(self) -> None:
        for first, backoff, count in (("5.6ms", 1.7, 7), ("12ms", 1.31, 15), ("94ms", 1.24, 9),
                                      ("537ms", 1, 7)):
            with self.subTest(first):
                result = self.qualify(f"[sender]\nack_timeout = '{first}'\n"
                                      f"timeout_backoff = {backoff}\nretry_count = {count}\n")
                self.assertEqual(result["verdict"], "healthy")

    def test_a_connectx_passes_and_an_e810_fails_for_its_read_recovery(self) -> None:
        for name, causes in (("connectx", []), ("irdma", ["sender.read_gap_reaction"])):
            with self.subTest(name):
                result = self.qualify(f"[sender]\nmodel = '{name}'\n[receiver]\nmodel = '{name}'\n")
                self.assertEqual(causes_of(result), causes)
                own = self.rocelab(f"qualify bench.toml --profile {name}")
                self.assertEqual(own["verdict"], "healthy")

    def test_each_fault_profile_fails_or_is_named(self) -> None:
        profiles = self.rocelab("profiles")["profiles"]
        for name in profiles.keys() - {"reference", "spec", "typical", "connectx", "irdma"}:
            for role in {trait.split(".")[0] for trait in profiles[name]["traits"]}:
                with self.subTest(name, role=role):
                    result = self.qualify(f"[{role}]\nmodel = '{name}'\n")
                    if result["verdict"] != "fault":
                        self.assertIn(name, [one["profile"] for one in result["accepted"]])

    def test_limits_hold_on_both_sides(self) -> None:
        for trait, good, bad in (("sender.read_gap_reaction", "9ms", "11ms"),
                                 ("sender.pfc_reaction", "45us", "55us"),
                                 ("receiver.nak_delay", "380us", "420us"),
                                 ("receiver.drain_rate", "85Gbps", "70Gbps"),
                                 ("switch.latency", "45us", "60us"),
                                 ("switch.pfc_headroom", "15KB", "5KB"),
                                 ("switch.pfc_xoff", "16MB", "never")):
            role, key = trait.split(".")
            with self.subTest(trait):
                self.assertEqual(self.qualify(f"[{role}]\n{key} = '{good}'")["verdict"], "healthy")
                self.assertEqual(causes_of(self.qualify(f"[{role}]\n{key} = '{bad}'")), [trait])

    def test_a_value_within_its_limit_can_still_explain_a_symptom(self) -> None:
        gallery = HERE.parents[1] / "examples/gallery/slow-resend"
        self.write(
            "bench.toml", (gallery / "bench.toml").read_text() + "[expect]\nprofile = 'typical'")
        shutil.copy(gallery / "scenario.toml", self.folder)
        result = self.rocelab("localize bench.toml --scenario scenario.toml")
        self.assertEqual((causes_of(result), result["advice"]), (["sender.nak_reaction"], True))


if __name__ == "__main__":
    unittest.main()
