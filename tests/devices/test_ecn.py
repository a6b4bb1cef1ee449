"""The probe of ECN marking, on independent switches."""

from case import DeviceCase, switch

KMIN, KMAX, PMAX, POINT = (f"switch.ecn_{key}" for key in ("kmin", "kmax", "pmax", "point"))
TRAITS = (KMIN, KMAX, PMAX, POINT)

# Shallow queues take few frames, and leave the least tolerance for an offset.
SHALLOW = {
    "ecn_kmin": "40KB",
    "ecn_kmax": "160KB",
    "ecn_pmax": 0.2,
    "pfc_xoff": "250KB",
    "pfc_xon": "230KB",
    "lossy_limit": "300KB",
}


class Marking(DeviceCase):
    def check(self, **habits):
        return self.assert_right(switch(**{**SHALLOW, **habits}), *TRAITS)

    def test_cells_an_egress_fifo_and_late_credits(self):
        self.check(cell="208B", egress_fifo=4, credit_delay="300ns", counts_own_frame=True)

    def test_cut_through_with_jitter_and_late_pauses(self):
        self.check(cut_through=True, jitter="150ns", pause_reaction="3us", ecn_point="enqueue")

    def test_stalls_make_the_queue_dip(self):
        self.check(stall="1us", stall_chance=0.01)

    def test_rare_stalls_do_not_move_kmax(self):
        self.check(stall="2us", stall_chance=0.001)

    def test_a_stepped_ramp_with_evenly_spaced_marks(self):
        self.check(ecn_steps=8, ecn_spacing="even")

    def test_a_staircase_that_ends_in_certain_marking(self):
        self.check(ecn_steps=16, ecn_pmax=1.0)

    def test_a_ramp_of_nine_frames(self):
        self.check(ecn_kmin="22KB", ecn_kmax="33KB", ecn_pmax=0.85, cell="256B")

    def test_a_plain_threshold_has_no_pmax(self):
        results = self.check(ecn="threshold", jitter="100ns")
        self.assertIsNone(results[PMAX]["value"])

    def test_an_average_is_left_to_settle(self):
        for point in ("dequeue", "enqueue"):
            with self.subTest(point):
                results = self.check(ecn_average=128, ecn_point=point)
                # The truth allows for the average's lag, but a settled average has none.
                self.assertAlmostEqual(results[KMIN]["value"], 40_000, delta=5_100)
                self.assertAlmostEqual(results[KMAX]["value"], 160_000, delta=3_000)

    def test_another_lossless_class_behind_a_dynamic_threshold_and_a_watchdog(self):
        self.check(
            dscp_map="40:3",
            dscp_rewrite="40:0",
            buffer_alpha=0.5,
            shared_buffer="750KB",
            watchdog="10ms",
            mtu="1280B",
        )

    def test_a_switch_with_no_lossless_class_is_overloaded(self):
        results = self.check(lossless_priorities="", ecn_point="enqueue")
        self.assertEqual(results[POINT]["value"], "enqueue")
        self.assertAlmostEqual(results[PMAX]["value"], 0.2, delta=0.03)

    def test_a_buffer_that_ends_before_kmax_gives_bounds(self):
        results = self.check(ecn_kmax="600KB")
        self.assertEqual((results[KMAX]["high"], results[PMAX]["high"]), ("never", 1))
