"""Prints src/core/ops/text/letter_case.inc, the tables of Unicode's case mappings."""

import sys
import textwrap
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Run:
    first: int
    last: int
    stride: int
    shift: int

    def extend(self, code: int, shift: int) -> bool:
        strides = (1, 2) if self.first == self.last else (self.stride,)
        if shift != self.shift or code - self.last not in strides:
            return False
        self.stride, self.last = code - self.last, code
        return True


def print_table(declaration: str, entries: list[str]) -> None:
    rows = textwrap.fill(" ".join(entries), 100, initial_indent="    ", subsequent_indent="    ")
    print(f"\nconstexpr {declaration}[] = {{\n{rows}\n}};")


def print_tables(name: str, change: Callable[[str], str]) -> None:
    runs: list[Run] = []
    growths: list[str] = []
    for code in range(sys.maxunicode + 1):
        changed = change(chr(code))
        if len(changed) > 1:
            escaped = "".join(f"\\x{ord(part):x}" for part in changed)
            growths.append(f'{{{code:#x},U"{escaped}"}},')
        elif (shift := ord(changed) - code) and not (runs and runs[-1].extend(code, shift)):
            runs.append(Run(code, code, 1, shift))
    entries = [f"{{{run.first:#x},{run.last:#x},{run.stride},{run.shift}}}," for run in runs]
    print_table(f"Run k{name}Runs", entries)
    print_table(f"Growth k{name}Growths", growths)


if __name__ == "__main__":
    print(f"// Made by tools/letter_case.py from Unicode {unicodedata.unidata_version}.")
    print_tables("Lower", str.lower)
    print_tables("Upper", str.upper)
