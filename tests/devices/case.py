"""The base of the tests on hand-written devices.

ROCELAB names the program, and DESIGNS the folder of the devices' libraries.
"""

import os
import unittest
from pathlib import Path

import random_nic
import random_switch
from grade import Grade
from runner import Runner
from truth import Device


def nic(link_rate="100Gbps", **parameters):
    truth = random_nic.truth_of(parameters, link_rate)
    return Device("independent_nic", link_rate, parameters, truth)


def switch(link_rate="100Gbps", **parameters):
    return random_switch.make(parameters, link_rate)


class DeviceCase(unittest.TestCase):
    runner = Runner(Path(os.environ["ROCELAB"]), Path(os.environ["DESIGNS"]))

    def assert_right(self, device, *traits):
        """No trait is wrong, and each observable one is right. Returns the results."""
        results = self.runner.measure(device, traits)
        graded = self.runner.grade(device, results, traits)
        self.assertTrue(graded, "the device has none of these traits")
        self.assertEqual([str(trait) for trait in graded if trait.is_miss], [])
        return results

    def assert_not_wrong(self, device, *traits):
        """For traits that may be null. Returns the results."""
        results = self.runner.measure(device, traits)
        graded = self.runner.grade(device, results, traits)
        self.assertEqual([str(trait) for trait in graded if trait.grade is Grade.WRONG], [])
        return results
