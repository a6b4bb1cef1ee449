"""tidy.py BUILD CACHE FILE...: runs clang-tidy on the files that have not passed as they are now.

A pass is remembered by the hash of the file's preprocessed text, the checks and the tool's version.
"""

import hashlib
import json
import os
import re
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
    # The build's -Werror would bring back the diagnostics that .clang-tidy turns off.
    command = [TIDY, "--quiet", "--config-file=.clang-tidy", "--extra-arg=-Wno-error",
               "-p", str(build), entry["file"]]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    marker.touch()
    return True


def main(build: Path, cache: Path, files: list[str]) -> int:
    entries = {entry["file"]: entry
               for entry in json.loads((build / "compile_commands.json").read_text())}
    units = {os.path.abspath(file): os.path.abspath(file) for file in files}
    for unity in (path for path in entries if "/Unity/" in path):
        parts = re.findall('"(.*)"', Path(unity).read_text())
        units.update((part, unity) for part in parts if part in units)
    if unbuilt := [path for path in units.values() if path not in entries]:
        print("not part of the build:", *unbuilt)
        return 1
    # The longest first, so that no core is left idle at the end.
    paths = sorted(set(units.values()), key=lambda path: ("/Unity/" not in path, path))
    cache.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([TIDY, "--version"]).split(b"Host CPU")[0]
    settings += Path(".clang-tidy").read_bytes()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda path: passes(entries[path], build, cache, settings), paths))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
