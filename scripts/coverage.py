"""coverage.py COUNTS...: the share of the design's blocks and branches that Verilator saw run.

One counts as run if any instance of its module ran it. The exit status is 1 below 95%.
"""

import re
import sys
from collections import Counter
from pathlib import Path

LEAST = 0.95


def main(paths: list[str]) -> int:
    counts: Counter[tuple[str, int, int, str]] = Counter()
    for path in paths:
        for keys, count in re.findall(r"(?m)^C '\x01(.*)' (\d+)$", Path(path).read_text()):
            point = dict(pair.split("\x02") for pair in keys.split("\x01"))
            file = "hw/" + point["f"].rsplit("hw/", 1)[-1]
            counts[file, int(point["l"]), int(point["n"]), point["o"]] += int(count)
    missed = sorted(point for point, count in counts.items() if count == 0)
    for file, line, _, kind in missed:
        print(f"{file}:{line}: this {kind} never ran")
    share = 1 - len(missed) / len(counts)
    print(f"RTL line coverage: {share:.1%}, {len(counts) - len(missed)} of {len(counts)} points")
    return 0 if share >= LEAST else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
