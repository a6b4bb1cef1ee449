"""Writes the starts of some simulated captures into a folder, as seeds for the fuzzer."""

import sys
import tempfile
from pathlib import Path
from random import Random

from capture import Capture
from scenario import Scenario
from simulation import Simulation

SEEDS = 200
SEED_BYTES = 12_000


def main(corpus: Path) -> None:
    for seed in range(SEEDS):
        rng = Random(seed)
        with tempfile.TemporaryDirectory() as folder:
            Capture(Simulation(Scenario(rng), rng), rng).write(Path(folder))
            first_file = min(Path(folder).iterdir())
            (corpus / f"simulated-{seed}").write_bytes(first_file.read_bytes()[:SEED_BYTES])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
