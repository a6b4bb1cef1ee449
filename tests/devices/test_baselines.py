"""Baselines of independent NICs. `baselines.py` runs the whole campaign."""

from baselines import check_baseline
from case import DeviceCase, nic


class Baselines(DeviceCase):
    def assert_catches(self, trait, habits, **doubled):
        doublings = [(key, nic(**habits | {key: value})) for key, value in doubled.items()]
        result = check_baseline(self.runner, 1, nic(**habits), doublings, [trait])
        self.assertEqual(result.problems, [])
        self.assertEqual(result.doublings_caught, len(doubled))

    def test_a_sender_that_leaves_read_gaps_to_its_timeout_passes_its_own(self):
        self.assert_catches("sender.read_gap_reaction", dict(notices_read_gaps=False))

    def test_the_buffer_behind_a_drain_rate(self):
        for pauses in (True, False):
            habits = dict(drain_rate="60Gbps", receive_buffer="524288B", sends_pauses=pauses)
            self.assert_catches("receiver.drain_rate", habits, receive_buffer="1048576B")

    def test_the_cost_of_a_cache_miss(self):
        habits = dict(cache_entries=512, miss_time="700ns", jitter="100ns")
        self.assert_catches("receiver.address_cache", habits, miss_time="1400ns")

    def test_the_length_of_an_rnr_stall(self):
        self.assert_catches("receiver.rnr_stalls_port", dict(rnr_stall="40us"), rnr_stall="80us")

    def test_the_timer_that_repeats_a_nak(self):
        self.assert_catches("receiver.nak_delay", dict(nak_repeat="2ms"), nak_repeat="4ms")

    def test_the_number_of_qps_that_stall_the_rest(self):
        habits = dict(loss_stall="2ms", loss_stall_qps=9)
        self.assert_catches("sender.loss_stall", habits, loss_stall_qps=18)
