"""A bench and a scenario for `rocelab localize`, with their solution, as a folder of files."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Optional

from bench import Bench, Table

BENCH_FILE = "bench.toml"
SCENARIO_FILE = "scenario.toml"
TRUTH_FILE = "truth.json"


@dataclass(frozen=True)
class Puzzle:
    bench: Bench
    # As TOML.
    scenario: str
    has_assert: bool
    # The metric, and its value on the sound bench and on the faulty one.
    metric: str
    sound_value: str
    faulty_value: Optional[str] = None
    # The planted fault's name and role, and the parameters that make it. A healthy bench has none.
    fault: Optional[str] = None
    role: Optional[str] = None
    change: Table = field(default_factory=dict)
    is_trait: bool = False
    # The traits that may be blamed.
    traits: list[str] = field(default_factory=list)

    def save(self, folder: Path, designs: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / BENCH_FILE).write_text(self.bench.toml(designs))
        (folder / SCENARIO_FILE).write_text(self.scenario)
        # This comes last and whole, so that an interrupted draw is repeated.
        partial = folder / f"{TRUTH_FILE}.partial"
        partial.write_text(json.dumps(asdict(self), indent=2) + "\n")
        partial.replace(folder / TRUTH_FILE)

    @staticmethod
    def load(folder: Path) -> Optional["Puzzle"]:
        if not (folder / TRUTH_FILE).exists():
            return None
        fields = json.loads((folder / TRUTH_FILE).read_text())
        return Puzzle(**fields | {"bench": Bench(**fields["bench"])})
