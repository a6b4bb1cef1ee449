"""tidy.py BUILD CACHE FILE...: runs clang-tidy on the files that have not passed as they are now.

A pass is remembered by the hash of the file's preprocessed text, the checks and the tool's version.
The plugin tidy_scope.cpp keeps the checks out of system headers.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-19"
CLANG = "clang++-19"
PLUGIN_SOURCE = os.path.abspath("scripts/tidy_scope.cpp")
PLUGIN_FLAGS = ["-std=c++20", "-isystem", "/usr/lib/llvm-19/include"]


@dataclass(frozen=True)
class Unit:
    """One entry of compile_commands.json."""

    file: str
    compiler: str
    flags: list[str]
    # The header that the build precompiles for this unit. It is not among the flags.
    header: str | None


def read_units(build: Path) -> dict[str, Unit]:
    units = {PLUGIN_SOURCE: Unit(PLUGIN_SOURCE, CLANG, PLUGIN_FLAGS, None)}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        words = words[:words.index("-o")]
        header = next((word for word in words if word.endswith("cmake_pch.hxx")), None)
        if header:
            del words[words.index(header) - 1:words.index(header) + 1]
        # -Werror would bring back the diagnostics that .clang-tidy turns off. --param is GCC's.
        flags = [word for word in words if word != "-Werror" and not word.startswith("--param")]
        units[entry["file"]] = Unit(entry["file"], compiler, flags, header)
    return units


def precompile(unit: Unit) -> None:
    """Clang cannot read GCC's precompiled header, so it makes its own beside it."""
    subprocess.check_call([CLANG, *unit.flags, "-w", "-fpch-instantiate-templates",
                           str(unit.header), "-o", f"{unit.header}.clang"])


def build_plugin(cache: Path, settings: bytes) -> Path:
    plugin = cache / f"{hashlib.sha256(settings).hexdigest()}.so"
    if not plugin.exists():
        subprocess.check_call([CLANG, *PLUGIN_FLAGS, "-shared", "-fPIC", PLUGIN_SOURCE,
                               "-o", f"{plugin}.part"])
        os.replace(f"{plugin}.part", plugin)
    return plugin


def marker_of(unit: Unit, cache: Path, settings: bytes) -> Path:
    """The file whose existence says that the unit has passed."""
    included = ["-include", unit.header] if unit.header else []
    # -C keeps the comments, for NOLINT.
    text = subprocess.check_output(
        [unit.compiler, *unit.flags, *included, "-E", "-P", "-C", unit.file])
    return cache / hashlib.sha256(settings + text.replace(os.fsencode(Path.cwd()), b"")).hexdigest()


def passes(unit: Unit, marker: Path, plugin: Path) -> bool:
    included = ["-include-pch", f"{unit.header}.clang"] if unit.header else []
    command = [TIDY, "--quiet", "--config-file=.clang-tidy", f"--load={plugin}", unit.file,
               "--", *unit.flags, *included]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, flush=True)
        return False
    marker.touch()
    return True


def main(build: Path, cache: Path, files: list[str]) -> int:
    units = read_units(build)
    compiled_in = {os.path.abspath(file): os.path.abspath(file) for file in files}
    for unity in (path for path in units if "/Unity/" in path):
        parts = re.findall('"(.*)"', Path(unity).read_text())
        compiled_in.update((part, unity) for part in parts if part in compiled_in)
    if unbuilt := [path for path in compiled_in.values() if path not in units]:
        print("not part of the build:", *unbuilt)
        return 1
    # The longest first, so that no core is left idle at the end.
    paths = sorted(set(compiled_in.values()), key=lambda path: ("/Unity/" not in path, path))
    cache.mkdir(parents=True, exist_ok=True)
    settings = subprocess.check_output([TIDY, "--version"]).split(b"Host CPU")[0]
    settings += Path(".clang-tidy").read_bytes() + Path(PLUGIN_SOURCE).read_bytes()
    plugin = build_plugin(cache, settings)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        markers = pool.map(lambda path: marker_of(units[path], cache, settings), paths)
        due = [(units[path], marker) for path, marker in zip(paths, markers) if not marker.exists()]
        headers = {unit.header for unit, _ in due if unit.header}
        list(pool.map(precompile, [units[f"{header}.cxx"] for header in headers]))
        results = list(pool.map(lambda job: passes(job[0], job[1], plugin), due))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
