"""Runs rocelab on a bench that holds one independent device."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence

from grade import GradedTrait, grade_traits
from truth import Device

ROLES = {"independent_nic": ("sender", "receiver"), "independent_switch": ("switch",)}


@dataclass(frozen=True)
class Run:
    """One run of the program. `error` says why it crashed or was cut short, if it did."""

    document: dict[str, Any]
    cpu_seconds: float = 0.0
    error: str = ""


def _is_selected(trait: str, names: Sequence[str]) -> bool:
    return not names or trait in names or trait.partition(".")[0] in names


def selected_traits(device: Device, names: Sequence[str] = ()) -> list[str]:
    """Returns the device's traits among `names`, which are traits or roles. All, by default."""
    return [trait for trait in device.truth if _is_selected(trait, names)]


def execute(command: Sequence[str], timeout: float) -> Run:
    """Runs a command that prints one JSON document, and kills it after `timeout` seconds."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        timed_out = threading.Event()

        def stop() -> None:
            timed_out.set()
            os.kill(process.pid, signal.SIGKILL)

        # The child is reaped only after the timer has ended, so that its id cannot be reused.
        timer = threading.Timer(timeout, stop)
        timer.start()
        try:
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        finally:
            timer.cancel()
            timer.join()
        # Unlike Popen.wait, wait4 gives the CPU time of this one child.
        _, wait_status, usage = os.wait4(process.pid, 0)
        status = process.returncode = os.waitstatus_to_exitcode(wait_status)
        output.seek(0)
        errors.seek(0)
        try:
            document = json.load(output)
        except ValueError:
            document = {}
        message = errors.read().decode(errors="replace").strip()[-400:]

    error = document.get("error", "")
    if timed_out.is_set():
        error = f"no result within {timeout:g} s"
    elif not error and (not document or status not in (0, 1, 3)):
        error = f"exit status {status}: {message}"
    return Run(document, usage.ru_utime + usage.ru_stime, error)


@dataclass(frozen=True)
class Runner:
    """The program, the folder that holds the devices' libraries, and how to run them."""

    rocelab: Path
    designs: Path
    engine: str = "model"
    # In seconds of wall time, for each run.
    timeout: float = 600.0
    # A folder in which to leave each bench and result.
    keep: Optional[Path] = None

    @functools.cached_property
    def declarations(self) -> dict[str, Any]:
        """The traits that the program knows, with their tolerances and choices."""
        run = execute([str(self.rocelab), "traits", "--json"], self.timeout)
        if run.error:
            raise RuntimeError(f"{self.rocelab} traits: {run.error}")
        return run.document["declarations"]

    def bench(self, device: Device) -> str:
        """Returns the bench as TOML, whose scalars are written as in JSON."""
        library = Path(self.designs).resolve() / f"{device.design}.so"
        lines = ["[link]", f"rate = {json.dumps(device.link_rate)}"]
        for role in ROLES[device.design]:
            lines += ["", f"[{role}]", f"design = {json.dumps(str(library))}"]
            if device.parameters:
                lines += ["", f"[{role}.parameters]"]
                lines += [f"{key} = {json.dumps(each)}" for key, each in device.parameters.items()]
        return "\n".join(lines) + "\n"

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """Gives the folder to keep files in, or else a temporary one."""
        if self.keep:
            Path(self.keep).mkdir(parents=True, exist_ok=True)
            yield Path(self.keep)
        else:
            with tempfile.TemporaryDirectory(prefix="rocelab-devices-") as path:
                yield Path(path)

    def run(
        self,
        command: str,
        device: Device,
        traits: Sequence[str] = (),
        flags: Sequence[str] = (),
        label: str = "device",
    ) -> Run:
        """Runs `probe` or `qualify` on those of the selected traits that the program knows."""
        known = [name for name in selected_traits(device, traits) if name in self.declarations]
        if not known:
            return Run({})
        with self.folder() as folder:
            bench = folder / f"{label}.toml"
            bench.write_text(self.bench(device))
            arguments = [command, str(bench), *known, "--engine", self.engine, "--json", *flags]
            run = execute([str(self.rocelab), *arguments], self.timeout)
            (folder / f"{label}.json").write_text(json.dumps(run.document, indent=2) + "\n")
        return run

    def measure(self, device: Device, traits: Sequence[str] = ()) -> dict[str, Any]:
        """Probes the device and returns the result of each trait. Raises if the run fails."""
        run = self.run("probe", device, traits)
        if run.error:
            raise RuntimeError(f"rocelab probe: {run.error}")
        return run.document.get("traits", {})

    def grade(
        self, device: Device, results: dict[str, Any], traits: Sequence[str] = ()
    ) -> list[GradedTrait]:
        """Judges what `measure` returned for the same traits."""
        truths = {name: device.truth[name] for name in selected_traits(device, traits)}
        return grade_traits(truths, results, self.declarations)
