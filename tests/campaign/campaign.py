"""Draws benches from a seed, and holds the verdicts of `rocelab localize` against the truth."""

import argparse
import math
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from deviations import BYSTANDERS, TRAITS, between, hides_one
from puzzle import Puzzle, role_of
from stages import KINDS, Kind
from truth import SEEDS, Answer, Referee, Unclear, rocelab

GRADES = ("right", "inconclusive", "wrong")
LEAST_RIGHT = 0.95
# The measured rate is close to this aim, so a sample of benches may fall on either side of it.
# The campaign fails if its count shows, with this confidence, that the aim is missed.
AIM_FROM_CAPTURES = 0.95
CONFIDENCE = 0.99
# A fault may have no clear case, as under much jitter. After this many attempts another is planted.
ATTEMPTS = 30
FAULTS_TRIED = 6
# Not every fault has a partner, so after this many attempts it is planted alone.
ATTEMPTS_AT_A_PAIR = 12

# The least and the most jitter of a device, in nanoseconds.
Jitter = tuple[int, int]


@dataclass(frozen=True)
class Result:
    number: int
    kind: str
    truth: Answer
    found: Answer
    remark: str
    from_capture: bool
    capture_has_findings: bool = False

    @property
    def grade(self) -> str:
        """To miss a cause, or to call an ill bench healthy, is as wrong as to blame a bystander.

        A tap need not show every symptom, so from a capture a miss is only inconclusive. A capture
        with a finding is never healthy, so on a healthy bench the right answer is inconclusive.
        """
        if self.capture_has_findings and not self.truth.causes:
            return "right" if self.found.verdict == "inconclusive" else "wrong"
        if self.from_capture and self.found != self.truth and self.found.verdict != "error":
            if not self.found.causes:
                return "inconclusive"
            return "right" if self.found.causes <= self.truth.causes else "wrong"
        if self.found == self.truth:
            return "right"
        unsure = self.found == Answer("inconclusive", frozenset())
        return "inconclusive" if unsure else "wrong"


def first_fault(kinds: list[Kind], seed: int, number: int) -> str | None:
    """Every fifth bench has none. The others take the traits in turn."""
    if number % 5 == 4:
        return None
    traits = [trait for trait in TRAITS if any(trait in kind.faults for kind in kinds)]
    order = Random(seed).sample(traits, len(traits))
    return order[(number - number // 5) % len(order)]


def draw_puzzle(random: Random, kind: Kind, planted: list[str], jitter: Jitter) -> Puzzle:
    stage = kind.draw(random)
    roles = tuple(sorted({*stage.roles, *map(role_of, planted)}))
    others = [trait for trait in TRAITS if role_of(trait) in roles and trait not in planted]
    return Puzzle(replace(stage, roles=roles),
                  faults={trait: kind.faults[trait](random) for trait in planted},
                  harmless={trait: BYSTANDERS[trait](random)
                            for trait in random.sample(others, random.randint(1, 3))},
                  jitter={f"{role}.jitter": between(*jitter, "ns")(random) for role in roles})


def draw_clear_puzzle(referee: Referee, kinds: list[Kind], seed: int, number: int,
                      jitter: Jitter) -> tuple[Kind, Puzzle, Answer]:
    random = Random(f"{seed}/{number}")
    for step in range(FAULTS_TRIED):
        first = first_fault(kinds, seed, number + 5 * step)
        try:
            return draw_with_fault(referee, kinds, random, first, jitter)
        except Unclear as reason:
            print(f"bench {number}: {reason}", file=sys.stderr)
    raise Unclear(f"bench {number}: no fault had a clear case")


def draw_with_fault(referee: Referee, kinds: list[Kind], random: Random, first: str | None,
                    jitter: Jitter) -> tuple[Kind, Puzzle, Answer]:
    kinds = [kind for kind in kinds if first is None or first in kind.faults]
    wants_pair = random.random() < 0.5
    reasons: Counter[str] = Counter()
    for attempt in range(ATTEMPTS):
        kind = random.choice(kinds)
        planted = [] if first is None else [first]
        partners = [trait for trait in kind.faults if trait != first]
        if planted and partners and wants_pair and attempt < ATTEMPTS_AT_A_PAIR:
            planted.append(random.choice(partners))
        puzzle = draw_puzzle(random, kind, planted, jitter)
        if hides_one(puzzle.faults):
            continue
        try:
            puzzle = referee.bounded(puzzle)
            return kind, puzzle, referee.answer(puzzle)
        except Unclear as reason:
            reasons[str(reason)] += 1
    raise Unclear(f"no clear case of {first}: {reasons.most_common(3)}")


def examine(options: argparse.Namespace, number: int) -> Result:
    folder = options.out / f"{number:03}"
    folder.mkdir(exist_ok=True)
    referee = Referee(options.program, folder)
    # A capture does not carry its scenario's assert, so the truth must not rest on one.
    stages = [(kind, kind.draw(Random(0))) for kind in KINDS]
    kinds = [kind for kind, stage in stages
             if not options.captures or (stage.watch is None and stage.reaches_tap)]
    jitter = (options.jitter[0], options.jitter[1])
    kind, puzzle, truth = draw_clear_puzzle(referee, kinds, options.seed, number, jitter)
    referee.write(puzzle)
    symptom = ("--scenario", referee.scenario)
    if options.captures:
        symptom = ("--capture", folder / "tap.pcap")
        rocelab(options.program, "run", referee.scenario, "--bench", referee.bench,
                "--seed", SEEDS[0], "--tap", symptom[1])
    report = rocelab(options.program, "localize", referee.bench, *symptom)
    found = Answer(report.get("verdict", "error"),
                   frozenset(cause["trait"] for cause in report.get("causes", [])))
    result = Result(number, kind.name, truth, found, report.get("error") or report.get("reason"),
                    options.captures, bool(report.get("capture", {}).get("findings")))
    if result.grade == "right":
        shutil.rmtree(folder)
    return result


def text_of(answer: Answer) -> str:
    return " ".join([answer.verdict, *sorted(answer.causes)])


def announce(result: Result, out: Path) -> None:
    print(f"{result.number:3}  {result.grade:12}  {result.kind:24}  {text_of(result.truth)}")
    if result.grade != "right":
        print(f"     found {text_of(result.found)}; the files are in {out}/{result.number:03}")
        if result.remark:
            print(f"     {result.remark}")
    sys.stdout.flush()


def fewest_right(benches: int, rate: float) -> int:
    """The lowest count that `rate` can give, with CONFIDENCE: a binomial quantile."""
    at_most = 0.0
    for right in range(benches):
        at_most += math.exp(math.log(math.comb(benches, right)) + right * math.log(rate)
                            + (benches - right) * math.log(1 - rate))
        if at_most > 1 - CONFIDENCE:
            return right
    return benches


def summarise(results: list[Result]) -> bool:
    """Returns whether the campaign passed."""
    rows = {trait: [one for one in results if trait in one.truth.causes] for trait in TRAITS}
    rows["(healthy)"] = [one for one in results if not one.truth.causes]
    rows["(two faults)"] = [one for one in results if len(one.truth.causes) == 2]
    rows["(all)"] = results
    print(f"\n{'planted':28}" + "".join(f"{head:>14}" for head in ("benches", *GRADES)))
    for name, row in rows.items():
        grades = Counter(one.grade for one in row)
        if row:
            print(f"{name:28}{len(row):14}" + "".join(f"{grades[grade]:14}" for grade in GRADES))
    grades = Counter(one.grade for one in results)
    least = LEAST_RIGHT
    if results[0].from_capture:
        least = fewest_right(len(results), AIM_FROM_CAPTURES) / len(results)
        print(f"\nThe aim is {AIM_FROM_CAPTURES:.0%} right. Under {least:.1%} of {len(results)} "
              f"benches would show, with {CONFIDENCE:.0%} confidence, that it is missed.")
    passed = grades["right"] / len(results) >= least and grades["wrong"] == 0
    print(f"\n{'Passed' if passed else 'Failed'}: {grades['right'] / len(results):.1%} are "
          f"right and {grades['wrong']} wrong; it takes {least:.1%}, and none wrong.")
    return passed


def parse_options() -> argparse.Namespace:
    def at_least_one(text: str) -> int:
        if not text.isdecimal() or int(text) < 1:
            raise argparse.ArgumentTypeError(f"'{text}' is no count; use 1 or more")
        return int(text)

    parser = argparse.ArgumentParser(prog="scripts/campaign", description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help="the rocelab to judge")
    parser.add_argument("--benches", type=at_least_one, default=200, help="200 by default")
    parser.add_argument("--seed", type=int, default=1, help="1 by default")
    parser.add_argument("--jobs", type=at_least_one, default=len(os.sched_getaffinity(0)),
                        help="benches at a time; one for each core by default")
    parser.add_argument("--captures", action="store_true",
                        help="give localize only the tap of each scenario")
    parser.add_argument("--jitter", type=at_least_one, nargs=2, default=(10, 150), metavar="NS",
                        help="the least and the most jitter of a device; 10 150 by default")
    parser.add_argument("--only", type=int, nargs="+", metavar="NUMBER", help="just these benches")
    parser.add_argument("--out", type=Path, help="for the files of misses; a new folder by default")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    results = []
    pool = ThreadPoolExecutor(options.jobs)
    try:
        options.out = options.out or Path(tempfile.mkdtemp(prefix="rocelab-campaign-"))
        options.out.mkdir(parents=True, exist_ok=True)
        numbers = sorted(set(options.only or range(options.benches)))
        for result in pool.map(lambda number: examine(options, number), numbers):
            announce(result, options.out)
            results.append(result)
    except (Unclear, OSError) as error:
        print(f"campaign: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        pool.shutdown(cancel_futures=True)
    if not any(options.out.iterdir()):
        options.out.rmdir()
    return 0 if summarise(results) else 1


if __name__ == "__main__":
    sys.exit(main())
