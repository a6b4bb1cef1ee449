"""The probes of a sender's window and of isolation between its QPs, on independent NICs."""

from case import DeviceCase, nic


class LossStall(DeviceCase):
    def test_any_threshold_is_found(self):
        for qps in (2, 12, 40):
            for stall in ("900ns", "30ms"):
                with self.subTest(qps=qps, stall=stall):
                    device = nic(loss_stall=stall, loss_stall_qps=qps)
                    self.assert_right(device, "sender.loss_stall")

    def test_early_timeouts_are_no_stall(self):
        device = nic(timeout_rule="constant", timeout_base="200us", notices_read_gaps=False)
        self.assert_right(device, "sender.loss_stall")

    def test_one_qp_is_the_reason_for_no_value(self):
        results = self.assert_right(nic(qps=1), "sender.loss_stall", "sender.work_conserving")
        for result in results.values():
            self.assertIn("only one QP", result["reason"])


class SendWindow(DeviceCase):
    def test_ack_requests_are_counted(self):
        for interval in (0, 1, 256):
            with self.subTest(interval=interval):
                self.assert_right(nic(ack_request_interval=interval), "sender.ack_request_interval")
