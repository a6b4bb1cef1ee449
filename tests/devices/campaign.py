#!/usr/bin/env python3
"""Probes randomly drawn devices, and grades each trait against the truth.

The exit status is 1 if a value is wrong, if the program crashes, or if under 95% of the observable
traits are right.
"""

import argparse
import importlib
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Callable, Iterator, Sequence, TypeVar

from grade import GradedTrait, Tally
from runner import Run, Runner, selected_traits
from truth import Device

Result = TypeVar("Result")


def parse_seeds(text: str) -> list[int]:
    """Reads a list such as "1-20,35"."""
    seeds: list[int] = []
    for part in text.split(","):
        first, _, last = part.partition("-")
        if not (first.isdigit() and (last or first).isdigit()) or int(last or first) < int(first):
            raise argparse.ArgumentTypeError(f"{part!r} is not a seed or a range such as 1-20")
        seeds += range(int(first), int(last or first) + 1)
    return list(dict.fromkeys(seeds))


def selection_parser(description: str) -> argparse.ArgumentParser:
    """Returns a parser of the options that choose the program, the devices and the traits."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("kind", choices=("nic", "switch"))
    add("--rocelab", type=Path, required=True, metavar="PATH", help="the program")
    add("--designs", type=Path, required=True, metavar="FOLDER", help="holds independent_*.so")
    add("--seeds", type=parse_seeds, default="1-20", help="such as 1-20,35; 1-20 by default")
    add("--traits", nargs="+", default=[], metavar="NAME", help="traits or roles; all by default")
    add("--jobs", type=int, default=1, metavar="N", help="devices at once; 1 by default")
    add("--engine", default="model", help="model by default")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="of a run; 600 by default")
    add("--keep", type=Path, metavar="FOLDER", help="leave the benches and results here")
    add("--verbose", action="store_true", help="also print a failing device's parameters")
    return parser


def open_selection(
    parser: argparse.ArgumentParser, options: argparse.Namespace
) -> tuple[Runner, ModuleType]:
    """Checks the options. Returns the runner, and the module that draws the devices."""
    devices = importlib.import_module(f"random_{options.kind}")
    sample = devices.draw(options.seeds[0])
    for name in options.traits:
        if not selected_traits(sample, [name]):
            parser.error(f"{name} is not a trait or a role of a {options.kind}")
    for path in (options.rocelab, options.designs / f"{sample.design}.so"):
        if not path.is_file():
            parser.error(f"{path} does not exist; build it first")
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    program = options.rocelab.resolve()
    return Runner(program, options.designs, options.engine, options.timeout, options.keep), devices


def for_each_seed(options: argparse.Namespace, work: Callable[[int], Result]) -> Iterator[Result]:
    """Does the work on `--jobs` threads, and yields the results in the order of the seeds."""
    pool = ThreadPoolExecutor(options.jobs)
    try:
        yield from pool.map(work, options.seeds)
    finally:
        pool.shutdown(cancel_futures=True)


def describe(device: Device) -> str:
    return f"{device.link_rate} {json.dumps(device.parameters)}"


@dataclass(frozen=True)
class ProbedDevice:
    seed: int
    device: Device
    run: Run
    traits: list[GradedTrait]


def probe(runner: Runner, seed: int, device: Device, traits: Sequence[str] = ()) -> ProbedDevice:
    run = runner.run("probe", device, traits, label=f"{device.design}-{seed}")
    graded = runner.grade(device, run.document.get("traits", {}), traits)
    return ProbedDevice(seed, device, run, graded)


def print_device(probed: ProbedDevice, verbose: bool) -> None:
    tally = Tally.of(probed.traits)
    lines = [f"{tally.right} of {tally.observable} right, {probed.run.cpu_seconds:.1f} s of CPU"]
    if probed.run.error:
        lines.append(f"the run failed: {probed.run.error}")
    lines += [str(trait) for trait in probed.traits if trait.is_miss]
    if verbose and len(lines) > 1:
        lines.append(describe(probed.device))
    for line in lines:
        print(f"seed {probed.seed}: {line}", flush=True)


def print_table(traits: Sequence[GradedTrait]) -> None:
    def row(name: str, *cells: object) -> None:
        print(f"{name:<32}" + "".join(f"{cell:>11}" for cell in cells))

    groups: dict[str, list[GradedTrait]] = {}
    for trait in traits:
        groups.setdefault(trait.name, []).append(trait)
    print()
    row("trait", "observable", "right", "loose", "null", "wrong")
    for name, group in [*groups.items(), ("total", traits)]:
        tally = Tally.of(group)
        row(name, tally.observable, tally.right, tally.loose, tally.null, tally.wrong)


def main() -> int:
    parser = selection_parser(__doc__)
    options = parser.parse_args()
    runner, devices = open_selection(parser, options)

    runs: list[Run] = []
    traits: list[GradedTrait] = []
    for probed in for_each_seed(
        options, lambda seed: probe(runner, seed, devices.draw(seed), options.traits)
    ):
        print_device(probed, options.verbose)
        runs.append(probed.run)
        traits += probed.traits

    print_table(traits)
    total = Tally.of(traits)
    failed_runs = sum(bool(run.error) for run in runs)
    seconds = [run.cpu_seconds for run in runs]
    print(
        f"\n{len(runs)} devices: {total.share_right:.1%} right, {total.wrong} wrong, "
        f"{failed_runs} failed runs; {sum(seconds):.1f} s of CPU, at most {max(seconds):.1f} s each"
    )
    return 0 if total.passes and not failed_runs else 1


if __name__ == "__main__":
    sys.exit(main())
