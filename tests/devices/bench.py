"""A bench of three devices, and how it and its scenario are written as TOML."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Mapping, Optional

Table = dict[str, Any]

DESIGNS = {
    "sender": "independent_nic", "switch": "independent_switch", "receiver": "independent_nic",
}


def toml_table(header: str, table: Mapping[str, Any]) -> str:
    """Writes a table of scalars, which TOML spells as JSON does."""
    return "".join([f"{header}\n", *(f"{key} = {json.dumps(table[key])}\n" for key in table)])


@dataclass(frozen=True)
class Bench:
    link_rate: str
    # Of each role's design.
    parameters: dict[str, Table]
    # On a bench that is in place, the load of rocelab's own switch, which replaces the design.
    load: Optional[float] = None

    def changed(self, role: str, change: Table) -> "Bench":
        return replace(self, parameters=self.parameters | {role: self.parameters[role] | change})

    def keeping(self, *roles: str) -> "Bench":
        """Returns the bench with default parameters on every other device."""
        return replace(self, parameters={role: table if role in roles else {}
                                         for role, table in self.parameters.items()})

    def toml(self, designs: Path, tester: Optional[Table] = None) -> str:
        tester = ({} if self.load is None else {"in_place": True}) | (tester or {})
        tables = [toml_table("[tester]", tester)] if tester else []
        tables.append(toml_table("[link]", {"rate": self.link_rate}))
        for role, design in DESIGNS.items():
            if role == "switch" and self.load is not None:
                tables.append(toml_table("[switch]", {"load": self.load}))
                continue
            tables.append(toml_table(f"[{role}]", {"design": str(designs / f"{design}.so")}))
            # The copies of the sender in an incast have different QP numbers, as real hosts do.
            common = {"numbers_qps_by_mac": True} if role == "sender" else {}
            # The keys are sorted, so that the planted one does not stand out as the last.
            parameters = dict(sorted((self.parameters[role] | common).items()))
            tables.append(toml_table(f"[{role}.parameters]", parameters))
        return "\n".join(tables)
