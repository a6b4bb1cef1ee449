"""installed_test.py BUILD: unpacks the Debian package elsewhere, and uses it as a vendor would."""

import json
import sys
import tempfile
from pathlib import Path

from shell import Shell


def failures_of(shell: Shell, status: int) -> list[str]:
    shell.run("cmake --build build")
    result = json.loads(shell.run("rocelab qualify bench.toml --json --out results", (status,)))
    assert sum(check["result"] == "passed" for check in result["checks"]) >= 9, result["checks"]
    return [check.get("trait") or check["scenario"] for check in result["checks"]
            if check["result"] not in ("passed", "skipped")]


def test_design(shell: Shell, prefix: Path) -> None:
    shell.folder /= "examples/vendor-nic"
    shell.run(f"cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH={prefix}")
    assert failures_of(shell, 1) == ["receiver.acks_duplicates"]
    assert "<failure" in (shell.folder / "results/junit.xml").read_text()
    rtl = shell.folder / "tiny_nic.sv"
    rtl.write_text(rtl.read_text().replace("answers = 1'b0;", "answered_psn = qp.expected - 1;"))
    assert failures_of(shell, 0) == []


def test_help(shell: Shell, prefix: Path) -> None:
    assert shell.run(f"groff -man -ww -z {prefix}/share/man/man1/rocelab.1 2>&1") == ""
    script = prefix / "share/bash-completion/completions/rocelab"
    for typed, offered in [("loc", "localize"), ("fabric dep", "deploy"), ("run x --ta", "--tap"),
                           ("explain switch.lat", "switch.latency"), ("run --engine m", "model")]:
        line = f"COMP_WORDS=(rocelab {typed}); COMP_CWORD={len(typed.split())}; _rocelab"
        assert shell.run(f'. {script}; {line}; echo "${{COMPREPLY[@]}}"').strip() == offered


def main(build: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        prefix = Path(name) / "root/usr"
        shell = Shell(prefix / "bin", Path(name))
        shell.run(f"cpack --config {build}/CPackConfig.cmake -B . && dpkg-deb -x *.deb root")
        assert "libstdc++6" in shell.run("dpkg-deb -f *.deb Depends")
        assert shell.run("command -v rocelab").strip() == str(prefix / "bin/rocelab")
        shell.run(f"rocelab examples && diff -r -x build examples {prefix}/share/rocelab/examples")
        verdict = shell.run("rocelab localize examples/slow-cnp.toml --engine model", (1,))
        assert "receiver.cnp_interval is" in verdict
        test_help(shell, prefix)
        test_design(shell, prefix)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
