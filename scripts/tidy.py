"""tidy.py BUILD CACHE FILE...: runs clang-tidy on the files that have not passed as they are now.

A pass is remembered by the hash of the file's preprocessed text, the checks and the tool's version.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"


def preprocessed(entry: dict[str, str]) -> bytes:
    command = shlex.split(entry["command"])
    output = command.index("-o")
    command[output:output + 2] = ["-E", "-P", "-C"]  # comments stay, for NOLINT
    return subprocess.check_output(command, cwd=entry["directory"])


def passes(entry: dict[str, str], build: Path, cache: Path, settings: bytes) -> bool:
    text = preprocessed(entry).replace(os.fsencode(Path.cwd()), b"")
    marker = cache / hashlib.sha256(settings + text).hexdigest()
    if marker.exists():
        return True
    result = subprocess.run([TIDY, "--quiet", "-p", str(build), entry["file"]],
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    marker.touch()
    return True


def main(build: Path, cache: Path, files: list[str]) -> int:
    entries = {entry["file"]: entry
               for entry in json.loads((build / "compile_commands.json").read_text())}
    paths = [os.path.abspath(file) for file in files]
    if unbuilt := [path for path in paths if path not in entries]:
        print("not part of the build:", *unbuilt)
        return 1
    cache.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([TIDY, "--version"]).split(b"Host CPU")[0]
    settings += Path(".clang-tidy").read_bytes()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda path: passes(entries[path], build, cache, settings), paths))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
