"""manual_test.py BUILD: runs the commands that the manual and the help show.

A page's indented commands run in order, in a new folder that has the examples. One with a word in
capitals is a synopsis, and one whose comment starts with "needs" wants hardware or a cluster; of
those, only the command and its flags are checked.
"""

import re
import sys
import tempfile
from pathlib import Path

from shell import ROOT, Shell

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_of(page: Path) -> list[str]:
    text = page.read_text().replace("\\\n", " ")
    return re.findall(r"^    (?:\$ )?((?:rocelab|cd|cp) .*)$", text, re.MULTILINE)


def check_flags(shell: Shell, line: str) -> None:
    words = line.split()
    name = " ".join(words[1:3] if words[1] in ("fabric", "ston") else words[1:2])
    usage = shell.run(f"rocelab {name} --help")
    assert usage.startswith(f"usage: rocelab {name} "), line
    for flag in re.findall(r"--[a-z-]+", line):
        assert f"{flag} " in usage, f"{line}: {flag}"


def run_in_turn(build: Path, lines: list[str]) -> int:
    with tempfile.TemporaryDirectory() as name:
        shell = Shell(build, Path(name))
        if not any(line.startswith("rocelab examples") for line in lines):
            shell.run("rocelab examples")
        count = 0
        for line in lines:
            if line.startswith("cd "):
                shell.folder /= line.split()[1]
            elif re.search(r"[ \[][A-Z]+\b|\.\.\.|# needs", line):
                check_flags(shell, line)
            else:
                # Many examples have a fault to find.
                shell.run(line, (0, 1))
                count += 1
        return count


def check_links(page: Path) -> None:
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), f"{page.name}: {path}"
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, f"{page.name}: {path}#{anchor}"


def main(build: Path) -> None:
    shell = Shell(build, build)
    for page in PAGES:
        check_links(page)
    assert shell.run("rocelab traits --markdown") in (ROOT / "docs/traits.md").read_text(), \
        "docs/traits.md must hold what rocelab traits --markdown prints"
    for name in re.findall(r"^  rocelab ([a-z]+(?: [a-z]+)?)", shell.run("rocelab help"), re.M):
        check_flags(shell, shell.run(f"rocelab {name} --help").split("example: ")[1])
    count = sum(run_in_turn(build, commands_of(page)) for page in PAGES)
    assert count > 30
    print(count, "commands ran")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
