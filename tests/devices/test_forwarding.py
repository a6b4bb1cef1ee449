"""The probes of forwarding, on independent switches."""

from case import DeviceCase, switch


class Forwarding(DeviceCase):
    def test_latency_is_measured_through_jitter(self):
        self.assert_right(switch(latency="2us", jitter="100ns"), "switch.latency")
