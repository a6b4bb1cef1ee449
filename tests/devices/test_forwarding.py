"""The probes of forwarding, on independent switches."""

from case import DeviceCase, switch


class Latency(DeviceCase):
    def test_is_measured_through_jitter(self):
        self.assert_right(switch(latency="2us", jitter="100ns"), "switch.latency")

    def test_is_not_raised_by_rare_stalls(self):
        self.assert_right(switch(stall="10us", stall_chance=0.05), "switch.latency")

    def test_is_that_of_a_smallest_frame_through_cut_through(self):
        self.assert_right(switch("25Gbps", cut_through=True, bus_bits=128), "switch.latency")


class Mtu(DeviceCase):
    def test_is_that_of_the_ip_packet_whatever_the_switch_counts(self):
        for counts in ("ip", "frame"):
            with self.subTest(counts):
                self.assert_right(switch(mtu="1518B", mtu_counts=counts), "switch.mtu")

    def test_is_found_on_a_switch_that_learns_and_cuts_through(self):
        self.assert_right(switch(mtu="4096B", learns=True, cut_through=True), "switch.mtu")


class DscpRewriting(DeviceCase):
    def test_is_found_on_any_dscp(self):
        for rewrite in ("26:24", "25:0", "63:62"):
            with self.subTest(rewrite):
                self.assert_right(switch(dscp_rewrite=rewrite), "switch.rewrites_dscp")

    def test_is_not_a_rule_that_keeps_the_dscp(self):
        self.assert_right(switch(dscp_rewrite="26:26"), "switch.rewrites_dscp")
