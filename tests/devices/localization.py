#!/usr/bin/env python3
"""Plants one fault in each randomly drawn bench, and grades what `rocelab localize` blames.

Odd seeds have a fault that a trait describes, and even seeds one that none does. The exit status is
1 if a device or a trait is wrongly blamed, if the program crashes, if under 95% of the devices are
right, or if under 90% of the traits are. With --in-place or --tester, 90% of the devices suffice,
and any share of the traits. With --jitter, 90% of each suffice.
"""

import argparse
import json
import shutil
import statistics
import sys
import time
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Optional, Sequence

from bench import DESIGNS
from campaign import for_each_seed, parse_seeds
from puzzle import BENCH_FILE, SCENARIO_FILE, Puzzle
from random_puzzle import FAULTS, Drawing, Style
from runner import Run, Runner, execute
from trial import RunFailed
from verdict_grade import Score, Verdict


def parse_setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rocelab", type=Path, required=True, metavar="PATH", help="the program")
    add("--designs", type=Path, required=True, metavar="FOLDER", help="holds independent_*.so")
    add("--seeds", type=parse_seeds, default="1-20", help="such as 1-20,35; 1-20 by default")
    add("--jobs", type=int, default=1, metavar="N", help="benches at once; 1 by default")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="of a run; 600 by default")
    add("--engine", default="model", help="of localize; model by default")
    add("--healthy", action="store_true", help="plant no fault")
    add("--in-place", action="store_true", help="use rocelab's own switch, with other traffic")
    add("--jitter", type=int, nargs=2, metavar="NS", help="the least and the most jitter of a NIC")
    add("--faults", nargs="+", default=[], choices=FAULTS, metavar="NAME", help="plant only these")
    add("--tester", type=parse_setting, action="append", default=[], metavar="KEY=VALUE",
        help="a string for the bench's [tester] table, for localize only; may be repeated")
    add("--keep", type=Path, metavar="FOLDER", help="keep each bench here, and reuse those it has")
    add("--draw-only", action="store_true", help="do not run localize")
    add("--verbose", action="store_true", help="also print rejected draws, and details of misses")
    return parser


def check_options(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    for path in (options.rocelab, *(options.designs / f"{name}.so" for name in DESIGNS.values())):
        if not path.is_file():
            parser.error(f"{path} does not exist; build it first")
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    style = style_of(options)
    for name in options.faults:
        if not style.allows(FAULTS[name]):
            parser.error(f"{name} is a fault of the switch, which --in-place replaces")
    for seed in options.seeds if options.keep else ():
        folder = options.keep / str(seed)
        if (kept := Puzzle.load(folder)) and not style.fits(kept):
            parser.error(f"{folder} was drawn with other flags; choose another --keep")


def style_of(options: argparse.Namespace) -> Style:
    return Style(options.healthy, options.in_place, options.faults, options.jitter)


@dataclass
class Outcome:
    """What became of one seed. It has no puzzle if drawing failed."""

    drawing: Drawing
    puzzle: Optional[Puzzle] = None
    # Of localize, or of the failure to draw.
    run: Run = field(default_factory=lambda: Run({}))
    wall_seconds: float = 0.0

    @property
    def verdict(self) -> Verdict:
        return Verdict.read(self.run.document)

    @property
    def score(self) -> Score:
        if self.puzzle is None or self.run.error:
            return Score(1, trait_faults=bool(self.puzzle and self.puzzle.is_trait), crashes=1)
        return Score.of(self.puzzle, self.verdict)

    @property
    def kind(self) -> str:
        if self.puzzle is None:
            return "not drawn"
        if self.puzzle.fault is None:
            return "healthy"
        family = "trait" if self.puzzle.is_trait else "undescribed"
        return f"{family} {self.puzzle.role} {self.puzzle.fault}"


def localize(runner: Runner, options: argparse.Namespace, puzzle: Puzzle, folder: Path) -> Run:
    # The kept bench lacks the tester's settings, and may name the designs of another build.
    bench, text = folder / BENCH_FILE, puzzle.bench.toml(runner.designs, dict(options.tester))
    if bench.read_text() != text:
        bench = folder / "localized-bench.toml"
        bench.write_text(text)
    command = [str(runner.rocelab), "localize", str(bench), "--scenario",
               str(folder / SCENARIO_FILE), "--engine", options.engine, "--json"]
    if options.keep:
        result = folder / "result"
        command += ["--out", str(result)]
        if result.exists():
            shutil.rmtree(result)
    return execute(command, runner.timeout)


def play(runner: Runner, options: argparse.Namespace, seed: int) -> Outcome:
    outcome = Outcome(Drawing(runner, seed, style_of(options)))
    with runner.folder() as parent:
        folder = parent / str(seed)
        outcome.puzzle = Puzzle.load(folder)
        if outcome.puzzle is None:
            try:
                outcome.puzzle = outcome.drawing.draw()
            except RunFailed as failure:
                outcome.run = Run({}, error=str(failure))
                return outcome
            outcome.puzzle.save(folder, runner.designs)
        if not options.draw_only:
            start = time.monotonic()
            outcome.run = localize(runner, options, outcome.puzzle, folder)
            outcome.wall_seconds = time.monotonic() - start
    return outcome


def describe(puzzle: Puzzle) -> str:
    values = " to ".join(filter(None, (puzzle.sound_value, puzzle.faulty_value)))
    return f"{puzzle.metric} {values}" + ("" if puzzle.has_assert else ", no assert")


def print_outcome(outcome: Outcome, options: argparse.Namespace) -> None:
    puzzle, drawing, score = outcome.puzzle, outcome.drawing, outcome.score
    details = [f"rejected {rejection}" for rejection in drawing.rejections]
    if puzzle is None or outcome.run.error:
        result = f"{score.words()}: {outcome.run.error}"
    elif options.draw_only:
        result = f"{describe(puzzle)}; {drawing.cpu_seconds:.1f} s of CPU"
    else:
        result = f"{score.words()} ({outcome.verdict}); {outcome.run.cpu_seconds:.1f} s of CPU"
        if not score.passes(1, 1):
            details += [f"{describe(puzzle)}; planted {json.dumps(puzzle.change)}",
                        f"accepted traits: {' '.join(puzzle.traits) or 'none'}",
                        f"reason: {outcome.verdict.reason or 'none'}"]
    for line in [f"{outcome.kind}: {result}", *(details if options.verbose else ())]:
        print(f"seed {drawing.seed}: {line}", flush=True)


def print_table(outcomes: Sequence[Outcome]) -> None:
    def row(name: str, *cells: object) -> None:
        print(f"{name:<44}" + "".join(f"{cell:>8}" for cell in cells))

    groups: dict[str, list[Score]] = {}
    for outcome in outcomes:
        groups.setdefault(outcome.kind, []).append(outcome.score)
    print()
    row("", "", "right", "wrong", "trait", "right", "wrong")
    row("fault", "benches", "device", "device", "faults", "trait", "trait", "crashes")
    for name, scores in [*sorted(groups.items()), ("total", [each.score for each in outcomes])]:
        row(name, *astuple(Score.total(scores)))


def print_totals(outcomes: Sequence[Outcome], total: Score) -> None:
    runs = [outcome for outcome in outcomes if outcome.puzzle] or outcomes
    cpu_seconds = statistics.median(outcome.run.cpu_seconds for outcome in runs)
    wall_seconds = statistics.median(outcome.wall_seconds for outcome in runs)
    print(f"\n{total.benches} benches: {total.right_devices / total.benches:.1%} right devices, "
          f"{total.right_traits} of {total.trait_faults} right traits, {total.wrong_devices} wrong "
          f"devices, {total.wrong_traits} wrong traits, {total.crashes} crashes; the median "
          f"localize took {cpu_seconds:.1f} s of CPU and {wall_seconds:.1f} s of wall time")


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    check_options(parser, options)
    runner = Runner(options.rocelab.resolve(), options.designs.resolve(), timeout=options.timeout,
                    keep=options.keep)

    outcomes: list[Outcome] = []
    for outcome in for_each_seed(options, lambda seed: play(runner, options, seed)):
        print_outcome(outcome, options)
        outcomes.append(outcome)

    total = Score.total([outcome.score for outcome in outcomes])
    if options.draw_only:
        seconds = sum(outcome.drawing.cpu_seconds for outcome in outcomes)
        print(f"\n{total.benches} benches, {total.crashes} not drawn; {seconds:.1f} s of CPU")
        return 1 if total.crashes else 0
    print_table(outcomes)
    print_totals(outcomes, total)
    device_share = 0.9 if options.in_place or options.tester or options.jitter else 0.95
    shares = (device_share, 0.0 if options.in_place or options.tester else 0.9)
    return 0 if total.passes(*shares) else 1


if __name__ == "__main__":
    sys.exit(main())
