"""The probes of a receiver, on independent NICs."""

from case import DeviceCase, nic

HEAVY_TAIL = dict(jitter="300ns", tail_chance=0.05, tail_scale="2us")
CNP_LIMIT = ("receiver.cnp_delay", "receiver.cnp_interval", "receiver.cnp_scope")
GAPS = ("receiver.out_of_order", "receiver.reorder_window", "receiver.nak_delay",
        "receiver.checks_icrc", "receiver.cnp_on_loss")


class Acknowledgement(DeviceCase):
    def test_a_count_of_coalesced_acks_is_exact(self):
        device = nic(ack_coalescing=64, ack_timer="6us", acks_unasked=True, **HEAVY_TAIL)
        self.assert_right(device, "receiver.ack_coalescing", "receiver.ack_delay")

    def test_a_timer_that_ends_every_batch_gives_a_bound(self):
        device = nic(ack_coalescing=64, ack_timer="1us", drain_rate="10Gbps")
        found = self.assert_not_wrong(device, "receiver.ack_coalescing")["receiver.ack_coalescing"]
        self.assertEqual((found["low"], found["high"]), (12, "unlimited"))


class Reordering(DeviceCase):
    def test_packets_are_kept_with_repeated_naks(self):
        device = nic(out_of_order="keep", reorder_window=37, nak_repeat="100us",
                     duplicates="ignored", ack_coalescing=4)
        self.assert_right(device, *GAPS)

    def test_packets_are_kept_in_silence(self):
        self.assert_right(nic(out_of_order="accept", reorder_window=300, cnp_on_loss=True), *GAPS)

    def test_a_slow_receiver_with_a_small_buffer_is_not_overrun(self):
        device = nic(out_of_order="keep", reorder_window=4096, drain_rate="1Gbps",
                     receive_buffer="16384B", sends_pauses=False)
        self.assert_right(device, *GAPS, "receiver.ack_coalescing", "receiver.migreq0_slow_path")


class CnpLimiter(DeviceCase):
    def test_each_kind_of_limiter_is_measured_through_noise(self):
        for defers in (False, True):
            for runs_free in (False, True):
                with self.subTest(defers=defers, runs_free=runs_free):
                    device = nic(cnp_interval="3us", defers_marks=defers, cnp_scope="port",
                                 cnp_timer_runs_free=runs_free, **HEAVY_TAIL)
                    self.assert_right(device, *CNP_LIMIT)

    def test_two_qps_tell_a_source_from_a_port(self):
        self.assert_right(nic(qps=2, cnp_scope="source"), "receiver.cnp_scope")

    def test_one_qp_hides_only_the_scope(self):
        self.assert_right(nic(qps=1), *CNP_LIMIT)


class ReceivePath(DeviceCase):
    def test_late_acks_are_no_limit_on_the_rate(self):
        self.assert_right(nic(acks_unasked=True, **HEAVY_TAIL), "receiver.drain_rate")

    def test_the_drain_rate_of_a_receiver_that_drops(self):
        for buffer in ("16384B", "524288B"):
            with self.subTest(buffer=buffer):
                device = nic(drain_rate="40Gbps", sends_pauses=False, receive_buffer=buffer,
                             out_of_order="accept", mtu=512, **HEAVY_TAIL)
                self.assert_right(device, "receiver.drain_rate")

    def test_each_kind_of_address_cache(self):
        for cache in (dict(cache_entries=1024, cache_eviction="random", parallel_misses=8),
                      dict(cache_entries=768, cache_eviction="fifo", cache_ways=2, **HEAVY_TAIL),
                      dict(cache_entries=2, page_size="2097152B"),
                      dict(cache_entries=48, page_size="2097152B", cache_eviction="random")):
            with self.subTest(**cache):
                self.assert_right(nic(miss_time="800ns", **cache), "receiver.address_cache")

    def test_short_stalls_are_found_with_few_qps(self):
        device = nic(qps=8, rnr_stall="10us", migreq0_time="100ns", migreq0_qps=8, **HEAVY_TAIL)
        self.assert_right(device, "receiver.rnr_stalls_port", "receiver.migreq0_slow_path")

    def test_an_excess_read_is_refused_or_dropped(self):
        for reads in (dict(read_depth=1, qps=1),
                      dict(read_depth=128, naks_excess_reads=False, drain_rate="1Gbps"),
                      dict(read_depth=24, mtu=4096, declines_other_mtus=False,
                           states_capabilities=False)):
            with self.subTest(**reads):
                self.assert_right(nic(**reads), "receiver.read_depth")
