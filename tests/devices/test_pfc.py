"""The probes of a switch's buffers and PFC, on independent switches."""

from case import DeviceCase, switch

THRESHOLDS = ("switch.pfc_xoff", "switch.pfc_xon", "switch.pfc_headroom")
SHALLOW = {"pfc_xoff": "120KB", "pfc_xon": "80KB", "pfc_headroom": "40KB", "lossy_limit": "300KB"}


def shallow(link_rate="100Gbps", **parameters):
    """Returns a switch with a small buffer, which is quick to fill."""
    return switch(link_rate, **{**SHALLOW, **parameters})


def dynamic(alpha, xoff, link_rate="100Gbps", **parameters):
    """Returns a switch whose dynamic threshold is `xoff` bytes while the other ports are idle."""
    shared = round(xoff * (1 + alpha) / alpha)
    return shallow(link_rate, buffer_alpha=alpha, shared_buffer=f"{shared}B", **parameters)


class Thresholds(DeviceCase):
    def test_with_cells_an_egress_fifo_and_late_credits(self):
        device = shallow(cell="208B", frame_overhead="64B", egress_fifo=4, credit_delay="300ns")
        self.assert_right(device, *THRESHOLDS)

    def test_short_frames_do_not_skew_a_switch_that_counts_cells(self):
        device = shallow(cell="254B", pfc_xon="5KB", pfc_headroom="3KB")
        self.assert_right(device, *THRESHOLDS)

    def test_with_a_pipeline_that_holds_more_than_the_threshold(self):
        self.assert_right(shallow(latency="20us", egress_fifo=8, pfc_xon="20KB"), *THRESHOLDS)

    def test_with_pauses_that_are_obeyed_late(self):
        device = shallow("400Gbps", clock_period="1ns", bus_bits=1024, pause_reaction="10us")
        self.assert_right(device, *THRESHOLDS)

    def test_with_pauses_that_expire_instead_of_a_resume_frame(self):
        for quanta, refresh in ((65535, 0.9), (256, 0.25)):
            with self.subTest(quanta):
                device = shallow(sends_resume=False, pause_quanta=quanta, pause_refresh=refresh)
                self.assert_right(device, *THRESHOLDS)

    def test_with_pfc_in_the_mac_and_rewritten_dscps(self):
        self.assert_right(shallow(pfc_in_mac=True, dscp_rewrite="26:0"), *THRESHOLDS)

    def test_a_slow_fill_does_not_trip_the_watchdog(self):
        device = shallow("1Gbps", pfc_xoff="2MB", pfc_xon="1MB", watchdog="10ms")
        self.assert_right(device, *THRESHOLDS)

    def test_are_those_of_the_lossless_class_if_the_usual_one_only_obeys_pauses(self):
        device = shallow(dscp_map="40:3", obeys_lossy_pauses=True)
        self.assert_right(device, *THRESHOLDS, "switch.buffer_alpha")


class LosslessClasses(DeviceCase):
    def test_with_several_classes_and_any_map(self):
        device = shallow(dscp_map="26:1 3:1 46:5 24:3", lossless_priorities="1 5")
        self.assert_right(device, "switch.lossless_dscp")

    def test_a_lossy_class_that_obeys_pauses_is_not_lossless(self):
        device = shallow(other_dscps="top-bits", obeys_lossy_pauses=True)
        self.assert_right(device, "switch.lossless_dscp")

    def test_with_none(self):
        for obeys in (False, True):
            with self.subTest(obeys):
                device = shallow(lossless_priorities="", obeys_lossy_pauses=obeys)
                self.assert_right(device, "switch.lossless_dscp", *THRESHOLDS)


class BufferAlpha(DeviceCase):
    def test_is_zero_for_a_static_threshold(self):
        self.assert_right(shallow(cell="256B", egress_fifo=2), "switch.buffer_alpha")

    def test_from_the_smallest_to_the_largest(self):
        for alpha in (1 / 128, 1, 16):
            with self.subTest(alpha):
                self.assert_right(dynamic(alpha, 400e3), "switch.buffer_alpha")

    def test_is_not_skewed_by_cells_a_fifo_or_the_pipeline(self):
        device = dynamic(8, 200e3, cell="208B", egress_fifo=4, latency="4us")
        self.assert_right(device, "switch.buffer_alpha", "switch.pfc_xoff")

    def test_too_large_for_its_buffer_has_an_honest_interval(self):
        self.assert_not_wrong(dynamic(64, 30e3, cell="256B"), "switch.buffer_alpha")

    def test_on_a_link_so_slow_that_the_pause_is_interrupted(self):
        self.assert_right(dynamic(2, 1e6, "1Gbps", watchdog="10ms"), "switch.buffer_alpha")


class Watchdog(DeviceCase):
    def test_that_forwards_and_has_a_restoration_time(self):
        device = shallow(watchdog="15ms", watchdog_action="forward", watchdog_restore="400ms")
        self.assert_right(device, "switch.pfc_watchdog")

    def test_that_polls_has_an_interval_as_wide_as_its_period(self):
        device = shallow(watchdog="20ms", watchdog_poll="10ms")
        found = self.assert_right(device, "switch.pfc_watchdog")["switch.pfc_watchdog"]
        self.assertLess(found["low"], 22.5e6)
        self.assertGreater(found["high"], 27.5e6)

    def test_that_is_off(self):
        self.assert_right(shallow("25Gbps", watchdog="0ns"), "switch.pfc_watchdog")
