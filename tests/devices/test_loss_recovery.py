"""The probes of loss recovery, on independent NICs."""

from case import DeviceCase, nic

AFTER_A_NAK = ("sender.recovery", "sender.nak_reaction")
READ_GAP = "sender.read_gap_reaction"


class Recovery(DeviceCase):
    def test_selective_repeat_is_named_although_timeouts_ignore_a_large_code(self):
        for base in ("200us", "4ms"):
            with self.subTest(base):
                self.assert_right(nic(recovery="selective-repeat", timeout_rule="adaptive",
                                      timeout_base=base, timeout_spread=3), *AFTER_A_NAK)

    def test_it_is_the_recovery_of_a_write(self):
        self.assert_right(nic(recovery="selective-repeat", selective_sends=False), *AFTER_A_NAK)

    def test_each_recovery_shows_through_a_small_window(self):
        for recovery in ("go-back-n", "go-back-0", "selective-repeat"):
            with self.subTest(recovery):
                self.assert_right(nic(recovery=recovery, packets_in_flight=4, messages_in_flight=1,
                                      timeout_rule="constant", timeout_base="1ms"), *AFTER_A_NAK)

    def test_a_window_of_one_packet_leaves_selective_repeat_open(self):
        results = self.assert_right(nic(packets_in_flight=1), *AFTER_A_NAK)
        self.assertEqual(results["sender.recovery"]["low"], "selective-repeat")

    def test_a_window_that_collapses_at_a_loss_is_not_selective_repeat(self):
        for step in (1.0, 0.01):
            with self.subTest(step):
                self.assert_right(nic(congestion_control="dctcp", window=64, window_step=step,
                                      ack_request_interval=1, restart_on_loss=True,
                                      restart_share=0.01), *AFTER_A_NAK)

    def test_a_sender_that_slows_after_each_loss_keeps_its_reaction(self):
        self.assert_right(nic("25Gbps", mtu=4096, qps=1, restart_on_loss=True, restart_share=0.1,
                              restart_time="5ms", nak_reaction="1us"), *AFTER_A_NAK, READ_GAP)


class ReadGaps(DeviceCase):
    def test_a_timeout_is_not_a_reaction(self):
        for timer in (dict(timeout_rule="fixed"),
                      dict(timeout_rule="table", timeout_base="1ms"),
                      dict(timeout_rule="adaptive", timeout_spread=3),
                      dict(timeout_rule="constant", timeout_tick="4ms", timeout_runs_free=True)):
            with self.subTest(timer):
                results = self.assert_not_wrong(nic(notices_read_gaps=False, **timer), READ_GAP)
                self.assertEqual(results[READ_GAP]["why"], "unknown-behaviour")

    def test_a_reaction_is_found_on_either_side_of_the_timeout_and_within_its_range(self):
        for reaction in ("500us", "6ms", "83ms"):
            with self.subTest(reaction):
                self.assert_right(nic(read_gap_reaction=reaction, timeout_rule="constant",
                                      timeout_tick="4ms", timeout_runs_free=True), READ_GAP)
