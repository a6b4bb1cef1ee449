"""report.py TOP PART: the resources and logic depth of a design that Yosys mapped to UltraScale+.

TOP is a netlist in which PART is a black box. The exit status is 1 if the whole is past its budget.

Depth counts the LUTs between registers, ports and block RAMs. A carry chain adds none, and a read
of distributed RAM adds one. Yosys's own `ltp` counts every cell alike, so it cannot give this.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from typing import Any

Cell = dict[str, Any]
Module = dict[str, Any]

# With the shell, both ports must leave room in one SLR of the smallest card.
BUDGET = {"LUTs": 130_000, "block RAMs": 340, "UltraRAMs": 320, "latches": 0, "logic depth": 6}

# The LUTs that each kind of distributed memory occupies.
MEMORY_LUTS = {
    "RAM32M": 4, "RAM64M": 4, "RAM32M16": 8, "RAM64M8": 8, "RAM32X16DR8": 8, "RAM64X8SW": 8,
    "RAM32X1D": 2, "RAM64X1D": 2, "RAM128X1D": 4, "RAM256X1D": 8,
    "RAM32X1S": 1, "RAM64X1S": 1, "RAM128X1S": 2, "RAM256X1S": 4, "RAM512X1S": 8,
    "SRL16E": 1, "SRLC32E": 1,
}
READ_ADDRESS = re.compile(r"ADDR[A-H]|D?P?R?A\d*")


def bits(cell: Cell, direction: str) -> dict[str, list[int]]:
    """The cell's ports of one direction, without their constant bits."""
    return {
        port: [bit for bit in wires if isinstance(bit, int)]
        for port, wires in cell["connections"].items()
        if cell["port_directions"][port] == direction
    }


def combinational(cell: Cell) -> tuple[int, list[int]] | None:
    """The LUTs that the cell adds to a path, and the inputs from which it does."""
    kind = cell["type"]
    inputs = bits(cell, "input")
    if kind in MEMORY_LUTS:
        return 1, [bit for port in inputs if READ_ADDRESS.fullmatch(port) for bit in inputs[port]]
    if kind.startswith(("LUT", "CARRY", "MUXF", "INV", "WIRE")):
        # Vivado folds an inverter into what it drives.
        return int(kind.startswith("LUT")), [bit for port in inputs.values() for bit in port]
    return None


class Depths:
    """The LUTs on the deepest combinational path to each bit of a netlist."""

    def __init__(self, cells: list[Cell]) -> None:
        # For each bit that logic drives: the LUTs that its cell adds, and that cell's inputs.
        self.drivers: dict[int, tuple[int, list[int]]] = {}
        self.cache: dict[int, int] = {}
        for cell in cells:
            if (logic := combinational(cell)) is not None:
                for port in bits(cell, "output").values():
                    self.drivers.update((bit, logic) for bit in port)

    def of(self, bit: int) -> int:
        if bit not in self.cache:
            luts, inputs = self.drivers.get(bit, (0, []))
            self.cache[bit] = luts + max((self.of(source) for source in inputs), default=0)
        return self.cache[bit]


def endpoint_depths(module: Module) -> dict[str, int]:
    """The deepest path into each register and memory, by name."""
    names: dict[int, str] = {}
    for name, net in sorted(module["netnames"].items(), key=lambda item: -len(item[0])):
        if not net["hide_name"]:
            names.update((bit, name) for bit in net["bits"])
    depths = Depths(list(module["cells"].values()))
    deepest: dict[str, int] = defaultdict(int)
    for name, cell in module["cells"].items():
        if combinational(cell) is None or cell["type"] in MEMORY_LUTS:
            label = names.get(cell["connections"].get("Q", [-1])[0], re.sub(r"[.\d]+$", "", name))
            inputs = (bit for port in bits(cell, "input").values() for bit in port)
            deepest[label] = max(deepest[label], max(map(depths.of, inputs), default=0))
    for name, port in module["ports"].items():
        deepest[name] = max(depths.of(bit) if isinstance(bit, int) else 0 for bit in port["bits"])
    return deepest


def inline(top: Module, kind: str, part: Module) -> None:
    """Puts a copy of the part in place of each of its instances."""
    instances = [name for name, cell in top["cells"].items() if cell["type"] == kind]
    if not instances:
        sys.exit(f"the top has no instance of {kind}")
    for number, instance in enumerate(instances, 1):
        outside = top["cells"].pop(instance)["connections"]
        # Renumber each copy's bits, so that they cannot collide with those of the top or another.
        offset = number * 100_000_000
        for name, port in part["ports"].items():
            for inner, outer in zip(port["bits"], outside.get(name, [])):
                if isinstance(inner, int):
                    ends = [[inner + offset], [outer]]
                    sink, source = ends if port["direction"] == "input" else ends[::-1]
                    top["cells"][f"{instance}.{name}.{len(top['cells'])}"] = {
                        "type": "WIRE", "port_directions": {"I": "input", "O": "output"},
                        "connections": {"I": source, "O": sink}}

        def renumbered(wires: list[Any]) -> list[Any]:
            return [bit + offset if isinstance(bit, int) else bit for bit in wires]

        for name, cell in part["cells"].items():
            connections = {port: renumbered(wires) for port, wires in cell["connections"].items()}
            top["cells"][f"{instance}.{name}"] = cell | {"connections": connections}
        for name, net in part["netnames"].items():
            top["netnames"][f"{instance}.{name}"] = net | {"bits": renumbered(net["bits"])}


def report(module: Module) -> bool:
    """Prints the figures, and says whether they are within the budget."""
    kinds = Counter(cell["type"] for cell in module["cells"].values())

    def count(prefix: str) -> int:
        return sum(number for kind, number in kinds.items() if kind.startswith(prefix))

    memory_luts = sum(kinds[kind] * luts for kind, luts in MEMORY_LUTS.items())
    depths = endpoint_depths(module)
    figures = {
        "LUTs": count("LUT") + memory_luts,
        "  as memory": memory_luts,
        "flip-flops": count("FD"),
        "block RAMs": count("RAMB36") + count("RAMB18") / 2,
        "UltraRAMs": count("URAM"),
        "DSPs": count("DSP"),
        "latches": count("LD"),
        "logic depth": max(depths.values()),
    }
    over = [name for name, limit in BUDGET.items() if figures[name] > limit]
    for name, value in figures.items():
        limit = f" of {BUDGET[name]:,}" if name in BUDGET else ""
        print(f"{name:<12} {value:>8,g}{limit}{'  PAST THE BUDGET' if name in over else ''}")
    print("Depth counts LUTs, carry chains aside. The deepest paths end at:")
    for name in sorted(depths, key=lambda name: (-depths[name], name))[:12]:
        print(f"  {depths[name]:>2}  {name}")
    return not over


def read_top(path: str) -> tuple[str, Module]:
    with open(path, encoding="utf-8") as netlist:
        modules: dict[str, Module] = json.load(netlist)["modules"]
    return next(entry for entry in modules.items() if entry[1]["attributes"].get("top"))


if __name__ == "__main__":
    design = read_top(sys.argv[1])[1]
    inline(design, *read_top(sys.argv[2]))
    sys.exit(0 if report(design) else 1)
