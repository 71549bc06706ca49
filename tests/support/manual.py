"""The code blocks of README.md and docs/, and what they say is printed."""

import math
import re
from dataclasses import dataclass

from support.cli import ROOT

PAGES = sorted(
    str(path.relative_to(ROOT)) for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
)
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
DECIMAL = re.compile(r"(\d+\.\d+(?:e[-+]\d+)?|\d+e[-+]\d+)")


@dataclass(frozen=True)
class Block:
    language: str
    text: str

    def commands(self):
        """Each command of a shell block, with its output if the block is a transcript."""
        text = self.text.replace("\\\n", "")
        if self.language == "sh":
            return [(line, None) for line in text.splitlines() if line]
        assert text.startswith("$ "), "a transcript begins with a command"
        return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)

    def printed(self):
        """All that a program prints, if it has `prints:` comments that say so."""
        lines = re.findall(r"(?:#|//) prints: (.*)", self.text)
        return "".join(f"{line}\n" for line in lines) or None


def blocks_of(page):
    return [Block(*found) for found in FENCED.findall((ROOT / page).read_text())]


def prose_of(page):
    return FENCED.sub("", (ROOT / page).read_text())


def matches(shown, printed):
    """`...` stands for any text. Decimals may differ as they do between processors."""
    pattern, numbers = "", []
    for part in re.split(rf"(^\.\.\.\n|\.\.\.)|{DECIMAL.pattern}", shown, flags=re.M):
        if part in ("...\n", "..."):
            pattern += r"(?:.*\n)*?" if part.endswith("\n") else r"[\s\S]*?"
        elif part and DECIMAL.fullmatch(part):
            pattern += DECIMAL.pattern
            numbers.append(float(part))
        elif part:
            pattern += re.escape(part)
    found = re.fullmatch(pattern, printed)
    return found is not None and all(
        math.isclose(float(seen), number, rel_tol=0.05)
        for seen, number in zip(found.groups(), numbers, strict=True)
    )
