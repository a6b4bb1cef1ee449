"""The rules by which the verdict of `rocelab localize` is judged against a puzzle's solution.

| | Right | Wrong |
|---|---|---|
| Device | Exactly the faulty role is blamed | Another is, or a fault is called healthy |
| Trait | There are causes, and all are accepted | Any cause is not accepted |

Anything else is missed. A healthy bench has its device right if the verdict is `healthy`. Only a
fault that a trait describes can have its trait right, but any bench can have it wrong.
"""

from dataclasses import astuple, dataclass
from typing import Any, Sequence

from puzzle import Puzzle


@dataclass(frozen=True)
class Verdict:
    word: str
    blamed: list[str]
    # As ROLE.TRAIT.
    causes: list[str]
    reason: str

    @staticmethod
    def read(document: dict[str, Any]) -> "Verdict":
        blamed = {each["role"] for each in document.get("roles", []) if each["status"] == "blamed"}
        causes = {f"{each['role']}.{each['trait'].rpartition('.')[2]}"
                  for each in document.get("causes", [])}
        return Verdict(document.get("verdict", ""), sorted(blamed), sorted(causes),
                       document.get("reason") or "")

    def __str__(self) -> str:
        parts = [self.word, " and ".join(self.blamed), " ".join(self.causes)]
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Score:
    """Counts of benches. The score of one bench has only zeros and ones."""

    benches: int = 0
    right_devices: int = 0
    wrong_devices: int = 0
    trait_faults: int = 0
    right_traits: int = 0
    wrong_traits: int = 0
    crashes: int = 0

    @staticmethod
    def of(puzzle: Puzzle, verdict: Verdict) -> "Score":
        if puzzle.role is None:
            is_wrong = bool(verdict.blamed) or verdict.word in ("fault", "interaction")
            is_right = verdict.word == "healthy" and not is_wrong
        else:
            is_wrong = verdict.word == "healthy" or bool(set(verdict.blamed) - {puzzle.role})
            is_right = verdict.blamed == [puzzle.role] and not is_wrong
        is_trait_wrong = not set(verdict.causes) <= set(puzzle.traits)
        is_trait_right = puzzle.is_trait and bool(verdict.causes) and not is_trait_wrong
        return Score(1, is_right, is_wrong, puzzle.is_trait, is_trait_right, is_trait_wrong)

    @staticmethod
    def total(scores: Sequence["Score"]) -> "Score":
        return Score(*(sum(column) for column in zip(*map(astuple, scores))))

    def passes(self, device_share: float, trait_share: float) -> bool:
        return (self.right_devices >= device_share * self.benches
                and self.right_traits >= trait_share * self.trait_faults
                and not (self.wrong_devices or self.wrong_traits or self.crashes))

    def words(self) -> str:
        """Describes the score of one bench."""
        if self.crashes:
            return "CRASH"
        words = ["WRONG DEVICE" if self.wrong_devices
                 else "right device" if self.right_devices else "missed device"]
        if self.wrong_traits:
            words.append("WRONG TRAIT")
        elif self.trait_faults:
            words.append("right trait" if self.right_traits else "missed trait")
        return ", ".join(words)
