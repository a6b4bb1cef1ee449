"""Runs lines as a user types them."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Shell:
    def __init__(self, programs: Path, folder: Path) -> None:
        self.folder = folder
        self.variables = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"}

    def run(self, line: str, statuses: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(["bash", "-c", line], cwd=self.folder, env=self.variables,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert done.returncode in statuses, f"{line}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done.stdout
