"""The table of reasons, and the tables in docs/troubleshooting.md that are written from it.

After a change to lib/api/reason_table.h, this brings the docs up to date:

    make sanitized && PYTHONPATH=test python3 -m support.reasons
"""

import json
import re
from dataclasses import dataclass

from rig.system import BUILD, REPO, run

PAGE = REPO / "docs/troubleshooting.md"

# A generated part of the page. Its first line names a flag of `enum reason_place`.
BLOCK = re.compile(r"<!-- reasons (\w+) -->\n(.*?)<!-- end -->", re.S)


@dataclass
class Reason:
    id: str
    name: str
    places: list[str]
    meaning: str
    remedy: str = ""
    advice: str = ""

    @property
    def documented_remedy(self) -> str:
        return f"{self.remedy} {self.advice}".strip()


def read_table() -> list[Reason]:
    return [Reason(**row) for row in json.loads(run(BUILD / "sanitized/test/reason-dump"))]


def describe(new: list[Reason], repeated: list[Reason]) -> str:
    """A table of the `new` reasons, and the names of those that an earlier table has."""
    lines = ["", "| Reason | Meaning | Remedy |", "|---|---|---|"]
    for reason in new:
        lines.append(f"| `{reason.name}` | {reason.meaning} | {reason.documented_remedy} |")
    if repeated:
        names = ", ".join(f"`{reason.name}`" for reason in repeated)
        lines += ["", f"These reasons from the tables above can appear here too: {names}."]
    return "\n".join(lines) + "\n\n"


def with_current_tables(page: str, reasons: list[Reason]) -> str:
    described: list[Reason] = []

    def rewrite(block: re.Match[str]) -> str:
        place = block[1]
        here = [reason for reason in reasons if place in reason.places]
        new = [reason for reason in here if reason not in described]
        repeated = [reason for reason in here if reason in described]
        described.extend(new)
        return f"<!-- reasons {place} -->\n{describe(new, repeated)}<!-- end -->"

    return BLOCK.sub(rewrite, page)


if __name__ == "__main__":
    PAGE.write_text(with_current_tables(PAGE.read_text(), read_table()))
