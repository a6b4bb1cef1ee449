"""The probes of congestion signals and of pacing, on independent NICs.

The links are slow, because a simulation's cost grows with the bytes sent.
"""

import random_nic
from case import DeviceCase, nic

SIGNALS = "sender.congestion_signals"
LIMIT = "sender.congestion_limit"
BURST = "sender.pacing_burst"


def sender(**parameters):
    return nic("25Gbps", clock_period="10ns", bus_bits=2048, **parameters)


def differing_curves(one, other):
    """Returns the stimuli at which two results have a point whose bands are clearly apart."""
    bands = {(curve["stimulus"], x): (low, high)
             for curve in other["responses"] for x, low, high in curve["points"]}
    found = set()
    for curve in one["responses"]:
        for x, *band in curve["points"]:
            lower, upper = sorted([tuple(band), bands.get((curve["stimulus"], x), tuple(band))])
            if upper[0] - lower[1] > curve["tolerance"] * upper[0]:
                found.add(curve["stimulus"])
    return found


class Signals(DeviceCase):
    def test_a_fixed_window_is_no_reaction_to_delay(self):
        device = sender(congestion_control="none", packets_in_flight=64, ack_request_interval=32)
        curves = self.assert_right(device, SIGNALS, LIMIT, BURST)[SIGNALS]["responses"]
        self.assertEqual({curve["stimulus"] for curve in curves},
                         {"one CNP", "steady CNPs", "added delay", "loss"})

    def test_a_slow_restart_after_a_timeout_is_no_reaction_to_delay(self):
        self.assert_right(
            sender(congestion_control="none", restart_on_loss=True, restart_time="300us",
                   timeout_rule="constant", timeout_base="300us", ack_request_interval=8),
            SIGNALS, LIMIT, BURST)

    def test_a_slow_recovery_is_no_reaction_to_loss(self):
        self.assert_right(
            sender(congestion_control="swift", delay_target="25us", ack_request_interval=1,
                   recovery="selective-repeat", nak_reaction="400us"),
            SIGNALS, LIMIT)

    def test_a_cut_window_may_exceed_what_the_cable_needs(self):
        self.assert_right(
            sender(congestion_control="dctcp", window=128, window_step=2.0, alpha_gain=1 / 16,
                   ack_request_interval=4, restart_on_loss=True, restart_share=0.5,
                   recovery="go-back-0"),
            SIGNALS, LIMIT)

    def test_a_fixed_window_does_not_hide_a_rate_that_follows_delay(self):
        self.assert_right(
            sender(congestion_control="timely", least_share=0.0, min_rate="200Mbps",
                   additive_step="100Mbps", hyper_step="500Mbps", ack_request_interval=4,
                   packets_in_flight=64, pacing="bursts", burst="8192B"),
            SIGNALS, LIMIT, BURST)

    def test_a_slow_restart_in_rare_bursts_is_no_window(self):
        self.assert_right(
            sender(congestion_control="none", restart_on_loss=True, restart_share=0.01,
                   restart_time="8ms", pacing="bursts", burst="32768B"),
            BURST)

    def test_a_window_that_just_fills_a_round_trip_is_no_limited_rate(self):
        self.assert_right(
            nic(congestion_control="none", packets_in_flight=256, ack_request_interval=1), BURST)


class Responses(DeviceCase):
    def test_another_seed_agrees_and_another_alpha_gain_differs(self):
        def measure(seed, alpha_gain):
            device = sender(alpha_gain=alpha_gain, alpha_period="55us", clamp="always",
                            increase_period="100us", increase_runs_free=True)
            run = self.runner.run("probe", device, [SIGNALS], ["--seed", str(seed)])
            return run.document["traits"][SIGNALS]

        stored = measure(1, 1 / 256)
        self.assertEqual(differing_curves(stored, measure(2, 1 / 256)), set())
        self.assertIn("CNPs after pauses", differing_curves(stored, measure(2, 1 / 128)))


class Pacing(DeviceCase):
    def test_an_even_pacer_sends_one_frame_at_any_mtu(self):
        burst = self.assert_right(sender(mtu=4096), BURST)[BURST]
        self.assertEqual((burst["low"], burst["value"]), (0, 4158))

    def test_a_burst_is_rounded_up_to_whole_frames_despite_stalls(self):
        device = sender(pacing="bursts", burst="12000B", stall_chance=0.01, stall_time="200ns")
        self.assertEqual(self.assert_right(device, BURST)[BURST]["value"], 12 * 1086)

    def test_a_token_bucket_shows_after_a_rest(self):
        burst = self.assert_right(sender(pacing="token-bucket", burst="16384B"), BURST)[BURST]
        self.assertAlmostEqual(burst["value"], 16384, delta=2 * 1086)


class ShortFrames(DeviceCase):
    def test_a_nak_is_for_a_packet_whose_ack_did_not_get_out(self):
        self.assert_right(random_nic.draw(3177), "sender.congestion_signals")
