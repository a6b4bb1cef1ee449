"""Holds `rocelab localize` to the verdicts and causes that docs/gallery.md gives."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from deviations import TRAITS
from stages import KINDS
from truth import Answer, rocelab

PROGRAM = Path(sys.argv.pop(1))
ROOT = Path(__file__).parents[2]
GALLERY = ROOT / "examples/gallery"
# Each role, an interaction and a named device. ROCELAB_CAMPAIGN takes all.
SAMPLE = ("slow-resend", "slow-nak", "wrong-marking-curve", "over-throttling", "unlike-senders")


def documented() -> dict[str, Answer]:
    rows = re.findall(r"^\| `([\w-]+)` \|.*\| `(\w+)` \|(.*)\|$",
                      (ROOT / "docs/gallery.md").read_text(), re.MULTILINE)
    return {name: Answer(verdict, frozenset(re.findall("`(.+?)`", causes)))
            for name, verdict, causes in rows}


def causes_of(report: Any) -> frozenset[str]:
    return frozenset(f"{cause['device']}:{cause['trait']}" if "device" in cause else cause["trait"]
                     for cause in report["causes"])


class Gallery(unittest.TestCase):
    def test_documents_every_example(self) -> None:
        self.assertCountEqual(documented(), [folder.name for folder in GALLERY.iterdir()])

    def test_every_example_plays(self) -> None:
        for folder in GALLERY.iterdir():
            with self.subTest(folder.name):
                scenario = folder / "scenario.toml"
                run = rocelab(PROGRAM, "run", scenario, "--bench", folder / "bench.toml")
                self.assertIn(run.get("outcome"), ("complete", "failed", "incomplete"), run)
                self.assertFalse(any(one["holds"] for one in run["asserts"]))

    def test_examples_have_their_documented_causes(self) -> None:
        answers = documented()
        for name in answers if int(os.environ.get("ROCELAB_CAMPAIGN", 1)) > 1 else SAMPLE:
            with self.subTest(name):
                report = rocelab(PROGRAM, "localize", GALLERY / name / "bench.toml",
                                 "--scenario", GALLERY / name / "scenario.toml")
                self.assertEqual(Answer(report["verdict"], causes_of(report)), answers[name])

    def test_a_tap_alone_names_a_planted_trait_and_no_other(self) -> None:
        for name, answer in documented().items():
            with self.subTest(name), tempfile.NamedTemporaryFile() as tap:
                bench = GALLERY / name / "bench.toml"
                rocelab(PROGRAM, "run", GALLERY / name / "scenario.toml", "--bench", bench,
                        "--tap", tap.name)
                report = rocelab(PROGRAM, "localize", bench, "--capture", tap.name, "--seed", 7)
                self.assertTrue(causes_of(report), report["reason"])
                self.assertLessEqual(causes_of(report), answer.causes)

    def test_the_campaign_plants_every_trait(self) -> None:
        listing = subprocess.run([PROGRAM, "traits", "--json"], capture_output=True, check=True)
        traits = set(json.loads(listing.stdout)["declarations"])
        self.assertEqual(set(TRAITS), traits)
        self.assertEqual({trait for kind in KINDS for trait in kind.faults}, traits)


if __name__ == "__main__":
    unittest.main()
