#!/usr/bin/env python3
"""Checks `rocelab qualify --baseline` on randomly drawn devices.

Each device must pass against its own fingerprint, under another seed. With any one parameter
doubled it must fail. The exit status is 1 if either does not hold, or if the program crashes.
"""

import json
import random
import sys
from dataclasses import dataclass, field
from typing import Any, Optional, Sequence

from campaign import describe, for_each_seed, open_selection, selection_parser
from runner import Run, Runner, selected_traits
from truth import Device

Doubling = tuple[str, Device]


@dataclass
class BaselineResult:
    seed: int
    device: Device
    passes_itself: bool = False
    doublings_tried: int = 0
    doublings_caught: int = 0
    cpu_seconds: float = 0.0
    problems: list[str] = field(default_factory=list)


def pick_doublings(
    seed: int,
    device: Device,
    doublings: Sequence[Doubling],
    traits: Sequence[str] = (),
    count: Optional[int] = None,
) -> list[Doubling]:
    """Picks `count` doublings by the seed. If traits are named, each must change one of them."""
    names = selected_traits(device, traits)
    usable = [
        (parameter, doubled)
        for parameter, doubled in doublings
        if not traits or any(doubled.truth[name] != device.truth[name] for name in names)
    ]
    if count is None or count >= len(usable):
        return usable
    return random.Random(seed).sample(usable, count)


def _trait_checks(run: Run, *results: str) -> list[dict[str, Any]]:
    """Returns the checks of traits that ended so. Scenarios are not judged by the baseline."""
    checks = run.document.get("checks", [])
    return [check for check in checks if "trait" in check and check["result"] in results]


def check_baseline(
    runner: Runner,
    seed: int,
    device: Device,
    doublings: Sequence[Doubling],
    traits: Sequence[str] = (),
) -> BaselineResult:
    """Saves the device's fingerprint, and qualifies the device and each doubling against it."""
    result = BaselineResult(seed, device)
    label = f"{device.design}-{seed}"

    def run(command: str, subject: Device, name: str, *flags: str) -> Run:
        done = runner.run(command, subject, traits, flags, f"{label}-{name}")
        result.cpu_seconds += done.cpu_seconds
        if done.error:
            result.problems.append(f"{name}: the run failed: {done.error}")
        return done

    fingerprint = run("probe", device, "probed")
    if fingerprint.error:
        return result
    with runner.folder() as folder:
        baseline = folder / f"{label}-baseline.json"
        baseline.write_text(json.dumps(fingerprint.document))
        flags = ("--baseline", str(baseline), "--seed", "2")

        unchanged = run("qualify", device, "unchanged", *flags)
        for check in _trait_checks(unchanged, "failed", "wedged", "undecided"):
            result.problems.append(
                f"unchanged: {check['trait']} {check['result']}: {check.get('detail')}"
            )
        result.passes_itself = not result.problems

        for parameter, doubled in doublings:
            changed = run("qualify", doubled, f"doubled-{parameter}", *flags)
            result.doublings_tried += 1
            if _trait_checks(changed, "failed"):
                result.doublings_caught += 1
            elif not changed.error:
                undecided = [check["trait"] for check in _trait_checks(changed, "undecided")]
                note = f"; undecided: {', '.join(undecided)}" if undecided else ""
                result.problems.append(f"doubled-{parameter}: no check failed{note}")
    return result


def print_result(result: BaselineResult, verbose: bool) -> None:
    lines = [
        f"{'passes' if result.passes_itself else 'does not pass'} its baseline, "
        f"{result.doublings_caught} of {result.doublings_tried} doublings caught, "
        f"{result.cpu_seconds:.1f} s of CPU",
        *result.problems,
    ]
    if verbose and result.problems:
        lines.append(describe(result.device))
    for line in lines:
        print(f"seed {result.seed}: {line}", flush=True)


def main() -> int:
    parser = selection_parser(__doc__)
    parser.add_argument("--doublings", type=int, metavar="N", help="per device; all by default")
    options = parser.parse_args()
    if options.doublings is not None and options.doublings < 0:
        parser.error("--doublings must be 0 or more")
    runner, devices = open_selection(parser, options)

    def check(seed: int) -> BaselineResult:
        device = devices.draw(seed)
        doublings = devices.doublings(device)
        picked = pick_doublings(seed, device, doublings, options.traits, options.doublings)
        return check_baseline(runner, seed, device, picked, options.traits)

    results = []
    for result in for_each_seed(options, check):
        print_result(result, options.verbose)
        results.append(result)
    print(
        f"\n{sum(each.passes_itself for each in results)} of {len(results)} devices pass their "
        f"baselines; {sum(each.doublings_caught for each in results)} of "
        f"{sum(each.doublings_tried for each in results)} doublings caught; "
        f"{sum(each.cpu_seconds for each in results):.1f} s of CPU"
    )
    return 1 if any(each.problems for each in results) else 0


if __name__ == "__main__":
    sys.exit(main())
