"""The probes of a sender's response to CNPs, on independent NICs."""

import random_nic
from case import DeviceCase, nic

CUTS = ("sender.cnp_reaction", "sender.first_cut", "sender.cut_period")
DCQCN = (*CUTS, "sender.increase_period", "sender.additive_step", "sender.min_rate")
ALL = (*DCQCN, "sender.rate_scope")


def dcqcn(**habits):
    """A short increase period and a large step keep the trials brief."""
    usual = dict(increase_period="100us", additive_step="40Mbps", hyper_step="200Mbps",
                 min_rate="200Mbps", clock_period="5ns")
    return nic(**usual | habits)


class Dcqcn(DeviceCase):
    def test_bursts_do_not_change_a_count_of_cuts(self):
        self.assert_right(dcqcn(pacing="bursts", burst="32768B", increase_period="200us"), *ALL)

    def test_a_token_bucket_hides_the_cut_only_for_a_while(self):
        self.assert_right(dcqcn(pacing="token-bucket", burst="16384B"), *ALL)

    def test_ignored_cnps_a_slow_handler_and_stalls(self):
        self.assert_right(dcqcn(defers_cnps=False, cnp_handler_gap="900ns", cut_period="9us",
                                stall_chance=0.005, clock_period="1ns"), *ALL)

    def test_a_handler_slower_than_the_search_is_not_the_cut_period(self):
        self.assert_right(dcqcn(cnp_handler_gap="2us", cut_period="12us"), "sender.cut_period")

    def test_cuts_on_a_free_running_grid(self):
        self.assert_right(dcqcn(cut_grid="free", cut_period="10us"), *ALL)

    def test_a_free_running_increase_timer_and_fixed_point_alpha(self):
        self.assert_right(dcqcn(increase_runs_free=True, alpha_bits=10, fast_steps=3,
                                increase_period="200us"), *ALL)

    def test_the_papers_rules_with_quantised_rates_and_a_fixed_mtu(self):
        self.assert_right(dcqcn(alpha_rises_at_cut=True, alpha_period="55us", clamp="always",
                                fast_steps=5, additive_steps=0, rate_quantum="1Mbps", mtu=4096),
                          *ALL)

    def test_a_byte_counter_that_outruns_the_timer(self):
        self.assert_right(dcqcn(byte_counter="2097088B", increase_period="700us"), *ALL)

    def test_a_limiter_for_the_port_has_only_one_first_cut(self):
        self.assert_right(dcqcn(rate_scope="port"), *ALL)

    def test_one_qp_is_enough_for_all_but_the_scope(self):
        self.assert_right(dcqcn(qps=1, states_capabilities=False), *ALL)


class MisleadingJumps(DeviceCase):
    """Drawn devices whose rates jump or repeat for another reason than the trait's."""

    def test_a_cut_timer_that_the_first_cnp_starts(self):
        self.assert_right(random_nic.draw(3070), "sender.cut_period")

    def test_an_alpha_period_of_half_the_cut_period(self):
        self.assert_right(random_nic.draw(3131), "sender.cut_period")

    def test_bursts_that_widen_the_delays_of_a_free_running_cut_timer(self):
        self.assert_not_wrong(random_nic.draw(4070), "sender.cut_period")

    def test_a_growth_of_gigabits_is_no_additive_step(self):
        self.assert_not_wrong(random_nic.draw(5001), "sender.additive_step")

    def test_a_misplaced_increase_does_not_narrow_the_period(self):
        for seed in (6015, 6022):
            self.assert_not_wrong(random_nic.draw(seed), "sender.increase_period")

    def test_rates_that_are_rounded_alike_in_every_trial(self):
        self.assert_not_wrong(random_nic.draw(3076), "sender.additive_step")


class OtherSenders(DeviceCase):
    def test_a_delay_based_sender_never_reacts(self):
        for law in ("timely", "swift"):
            with self.subTest(law):
                self.assert_right(nic(congestion_control=law, ack_request_interval=1), *ALL)

    def test_a_window_that_still_fills_the_cable_is_seen_to_react(self):
        results = self.assert_right(nic(congestion_control="dctcp", ack_request_interval=1), *ALL)
        self.assertIsNotNone(results["sender.cnp_reaction"]["value"])
        self.assertIn("window", results["sender.min_rate"]["reason"])

    def test_a_sender_that_acts_once_a_round_trip_has_only_a_minimum_rate(self):
        self.assert_right(nic(congestion_control="pcc", ack_request_interval=4, min_rate="500Mbps",
                              delay_target="13us", delay_limit="150us"), *ALL)
