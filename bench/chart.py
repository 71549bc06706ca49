#!/usr/bin/env python3
"""Draws what race.py has printed: `chart.py TITLE FILE [TITLE FILE ...] > chart.svg`.

Each bar is an engine's time over that of the fastest peer on the same model.
"""

import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

ENGINES = {
    "trueshape": ("Trueshape", "#0b62d6"),
    "openvino": ("OpenVINO", "#d98e04"),
    "onnxruntime": ("ONNX Runtime", "#3c9d6b"),
    "litert": ("LiteRT", "#a46bc9"),
    "tensorflow": ("TensorFlow", "#9aa0a6"),
    "tensorflow_graph": ("TensorFlow", "#9aa0a6"),
    "keras": ("Keras", "#d1604f"),
    "keras_xla": ("Keras with XLA", "#9aa0a6"),
}
WIDTH, LEFT, BAR = 720, 140, 11
LONGEST = 3  # a longer bar is cut off here
UNIT = 150  # pixels for the fastest peer's time

Times = dict[str, dict[str, float]]  # by model and engine


def read_times(path: Path) -> Times:
    times: Times = {}
    for words in map(str.split, path.read_text().splitlines()):
        if len(words) == 5 and words[1] in ENGINES:
            times.setdefault(words[0], {})[words[1]] = float(words[2])
    return times


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return (
        f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}" fill="{colour}"/>'
    )


def bars(times: dict[str, float], top: float) -> Iterator[str]:
    fastest = min(ms for engine, ms in times.items() if engine != "trueshape")
    for row, engine in enumerate(engine for engine in ENGINES if engine in times):
        (name, colour), ratio = ENGINES[engine], times[engine] / fastest
        length, y = min(ratio, LONGEST) * UNIT, top + row * BAR
        yield box(LEFT, y, length, BAR - 2, colour)
        label = f"{ratio:.2f}  {name}"
        yield text(LEFT + max(length, UNIT) + 6, y + BAR - 3, label, 'font-size="10"')


def draw(panels: list[tuple[str, Times]]) -> str:
    shapes, y = [], 0.0
    for title, models in panels:
        shapes.append(text(10, y + 24, title, 'font-weight="bold"'))
        top = y = y + 36
        for model, times in models.items():
            height = len(times) * BAR
            shapes.append(text(LEFT - 8, y + height / 2 + 3, model, 'text-anchor="end"'))
            shapes += bars(times, y)
            y += height + 8
        shapes.append(box(LEFT + UNIT, top - 3, 1, y - top - 4, "#202124"))
    size = f'width="{WIDTH}" height="{y + 6:.0f}"'
    font = 'font-family="sans-serif" font-size="13" fill="#202124"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, box(0, 0, WIDTH, y + 6, "#fff"), *shapes, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) < 3 or len(sys.argv) % 2 == 0:
        sys.exit(__doc__)
    titles, files = sys.argv[1::2], sys.argv[2::2]
    print(draw([(title, read_times(Path(f))) for title, f in zip(titles, files, strict=True)]))
