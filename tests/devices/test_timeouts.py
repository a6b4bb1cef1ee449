"""The probes of retransmission timeouts, on independent NICs."""

from case import DeviceCase, nic

SERIES = ("sender.ack_timeout", "sender.timeout_backoff", "sender.retry_count")
RULE = "sender.timeout_rule"
TIMEOUTS = (*SERIES, RULE, "sender.min_timeout", "sender.give_up_time")

# As on a ConnectX-6: a random first timeout, which doubles up to that of code 17.
CONNECTX = dict(timeout_rule="adaptive", timeout_base="4194304ns", timeout_spread=3,
                timeout_floor="536870912ns")
COARSE = dict(timeout_rule="constant", timeout_base="8ms", timeout_tick="4ms",
              timeout_runs_free=True)


class Timeouts(DeviceCase):
    def assert_covers(self, device, results, *traits):
        for trait in traits:
            truth, found = device.truth[trait], results[trait]
            self.assertLessEqual(found["low"], truth.low * 1.001, trait)
            self.assertGreaterEqual(found["high"], truth.high * 0.999, trait)

    def test_a_floor_does_not_hide_a_fixed_rule(self):
        for floor in ("1ms", "268435456ns", "2s"):
            with self.subTest(floor):
                self.assert_right(nic(timeout_floor=floor), *TIMEOUTS)

    def test_a_jump_in_the_series_is_not_its_end(self):
        for late in ("64ms", "3s"):
            with self.subTest(late):
                self.assert_right(nic(timeout_rule="table", timeout_base="1ms", timeout_repeats=3,
                                      timeout_late=late, retry_limit=12, mtu=4096), *TIMEOUTS)

    def test_the_intervals_cover_a_random_first_timeout_and_a_varying_count(self):
        device = nic(**CONNECTX)
        self.assert_covers(device, self.assert_right(device, *TIMEOUTS), *SERIES)

    def test_the_intervals_cover_every_phase_of_a_free_running_timer(self):
        for qps in (1, 3, 4096):
            with self.subTest(qps):
                device = nic(qps=qps, **COARSE)
                self.assert_covers(device, self.assert_right(device, *TIMEOUTS),
                                   "sender.ack_timeout", "sender.min_timeout")

    def test_a_long_backoff_is_followed_to_its_end(self):
        self.assert_right(nic(timeout_backoff=2.0, retry_limit=12, qps=1), *TIMEOUTS)

    def test_endless_retries_never_give_up(self):
        self.assert_right(nic(retries_for_ever=True), *TIMEOUTS)

    def test_many_retransmissions_within_a_total_time_are_not_endless(self):
        self.assert_right(nic(timeout_rule="adaptive", timeout_base="1ms", timeout_repeats=8),
                          *TIMEOUTS)

    def test_a_sender_with_no_retries_still_gives_up(self):
        results = self.assert_right(nic(retry_limit=0, timeout_scale=1.5), *SERIES,
                                    "sender.give_up_time")
        self.assertEqual(results["sender.ack_timeout"]["why"], "hidden")

    def test_a_code_that_only_caps_the_timeouts_is_adaptive(self):
        found = self.assert_right(nic(timeout_rule="adaptive", timeout_total="100ms"), RULE)[RULE]
        self.assertEqual(found["high"], "adaptive")

    def test_growth_that_no_code_changes_leaves_both_rules_open(self):
        for device in (nic(timeout_rule="constant", timeout_backoff=2.0),
                       nic(timeout_rule="adaptive", timeout_total="200ms", timeout_floor="2s")):
            found = self.assert_not_wrong(device, RULE)[RULE]
            self.assertEqual((found["value"], found["high"]), ("adaptive", "ignores-code"))


class ResponseToSilence(DeviceCase):
    def curves(self, parameters, seed):
        run = self.runner.run("probe", nic(**parameters), SERIES, ["--seed", str(seed)])
        responses = run.document["traits"]["sender.ack_timeout"]["responses"]
        return {curve["stimulus"]: curve for curve in responses}

    def differ(self, one, other):
        self.assertIn("silence", one.keys() & other.keys())
        for stimulus in one.keys() & other.keys():
            points = zip(one[stimulus]["points"], other[stimulus]["points"])
            for (_, low, high), (_, other_low, other_high) in points:
                gap_end = max(low, other_low)
                if gap_end - min(high, other_high) > one[stimulus]["tolerance"] * gap_end:
                    return True
        return False

    def test_another_seed_agrees_and_a_doubled_parameter_differs(self):
        for parameters, doublings in (
                (CONNECTX, dict(timeout_base="8388608ns", timeout_spread=6, timeout_repeats=2,
                                timeout_floor="1073741824ns")),
                (COARSE, dict(timeout_base="16ms", timeout_tick="8ms", timeout_backoff=2.0))):
            baseline = self.curves(parameters, 1)
            for seed in range(2, 8):
                self.assertFalse(self.differ(baseline, self.curves(parameters, seed)), seed)
            for key, value in doublings.items():
                doubled = self.curves(parameters | {key: value}, 2)
                self.assertTrue(self.differ(baseline, doubled), key)
