"""json_keys.py PROGRAM FOLDER: records the JSON keys of each command in a release's folder.

Run it once for each release, with that release's program. It writes FOLDER/keys.json.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def run(program: Path, folder: Path, line: str) -> tuple[int, Any]:
    """Returns the command's exit status and its JSON document."""
    done = subprocess.run([str(program), *line.split(), "--json"], cwd=folder,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout)


def keys_of(value: Any, path: str = "") -> Iterator[str]:
    """Yields each leaf as "flows[].latency_ns.p50: number". A null has no type."""
    if isinstance(value, dict):
        for key, member in value.items():
            # Every trait has the same keys, so one entry stands for all of them.
            is_trait = key.startswith(("sender.", "switch.", "receiver."))
            yield from keys_of(member, f"{path}.{'TRAIT' if is_trait else key}".lstrip("."))
    elif isinstance(value, list):
        yield f"{path}: list"
        for item in value:
            yield from keys_of(item, f"{path}[]")
    else:
        yield path
        if value is not None:
            kind = {bool: "boolean", str: "string"}.get(type(value), "number")
            yield f"{path}: {kind}"


def record(program: Path, release: Path) -> None:
    lines = Path(__file__).with_name("commands.txt").read_text().splitlines()
    recorded = {}
    with tempfile.TemporaryDirectory() as name:
        folder = shutil.copytree(release, Path(name) / "release")
        for line in lines:
            if not line.startswith("#"):
                status, document = run(program, folder, line)
                keys = set(keys_of(document))
                typed = {key.split(":")[0] for key in keys if ":" in key}
                recorded[line] = {"status": status, "keys": sorted(keys - typed)}
    (release / "keys.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
