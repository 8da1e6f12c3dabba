"""Draws the README's chart, as SVG, from the JSON of a run."""

import argparse
import json
import sys
from html import escape
from pathlib import Path
from typing import Any

from report import short
from runtimes import COMPILERS, FLOOR, gangway, stock

CASES = ["empty", "resident", "small", "update", "threads", "nowait"]
WIDTH, MARGIN, LABEL_WIDTH, VALUE_WIDTH = 880, 20, 80, 120
BAR, BAR_GAP, CASE_GAP, TOP = 13, 2, 14, 112
INK, FAINT = "#1f2328", "#59636e"
COLOURS = {"Gangway": "#0b62c4", "Stock runtime": "#d98a1f", "By hand": "#9aa4af"}

Rows = dict[str, dict[str, Any]]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{BAR}" fill="{colour}"/>'


def panel(rows: Rows, compiler: str, left: float, width: float) -> tuple[list[str], float]:
    """The shapes, and where they end. Cases differ a hundredfold, so each has its own scale."""
    shapes = [text(left, TOP - 14, COMPILERS[compiler], 'font-size="14" font-weight="600"')]
    y: float = TOP
    columns = dict(zip((gangway(compiler), stock(compiler), FLOOR), COLOURS.values(), strict=True))
    for case in (case for case in CASES if case in rows):
        values = {name: rows[case][name]["value"] for name in columns if name in rows[case]}
        shapes.append(text(left, y + BAR - 2, case, 'font-size="13"'))
        height = sum(name != FLOOR or name in values for name in columns) * (BAR + BAR_GAP)
        for index, (name, value) in enumerate(values.items()):
            top = y + index * (BAR + BAR_GAP)
            length = (width - LABEL_WIDTH - VALUE_WIDTH) * value / max(values.values())
            label = short(value)
            if name == stock(compiler) and gangway(compiler) in values:
                label += f" ({value / values[gangway(compiler)]:.2g}× as long)"
            shapes.append(bar(left + LABEL_WIDTH, top, max(length, 1), columns[name]))
            shapes.append(text(left + LABEL_WIDTH + length + 5, top + BAR - 2.5, label))
        y += height + CASE_GAP
    return shapes, y


def draw(table: dict[str, Any]) -> str:
    rows: Rows = table["rows"]
    note = f"On {table['device']}. Shorter is better; each case has its own scale."
    shapes = [
        text(MARGIN, 30, table["title"], 'font-size="17" font-weight="600"'),
        text(MARGIN, 49, note, f'font-size="12" fill="{FAINT}"'),
    ]
    for index, (name, colour) in enumerate(COLOURS.items()):
        if name != FLOOR or any(FLOOR in row for row in rows.values()):
            x = MARGIN + 130 * index
            shapes += [bar(x, 60, BAR, colour), text(x + BAR + 6, 71, name, 'font-size="12"')]
    compilers = [each for each in COMPILERS if any(gangway(each) in row for row in rows.values())]
    width = (WIDTH - MARGIN) / len(compilers)
    height = 0.0
    for index, compiler in enumerate(compilers):
        own, end = panel(rows, compiler, MARGIN + index * width, width - MARGIN)
        shapes += own
        height = max(height, end)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.0f}" '
        f'width="{WIDTH}" font-family="Helvetica, Arial, sans-serif" font-size="11" fill="{INK}">'
    )
    title = f"<title>{escape(table['title'])}</title>"
    paper = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([opening, title, paper, *shapes, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench --chart", description=__doc__)
    parser.add_argument("json", type=Path, help="from a run with the part `regions` or `overhead`")
    parser.add_argument("svg", type=Path)
    options = parser.parse_args()
    try:
        tables = {table["name"]: table for table in json.loads(options.json.read_text())["tables"]}
        table = tables.get("regions") or tables.get("overhead")
        if not table or not table["rows"].keys() & set(CASES):
            sys.exit(f"bench: {options.json} has no times of {', '.join(CASES)}")
        options.svg.write_text(draw(table))
    except (OSError, ValueError, KeyError, TypeError) as error:
        sys.exit(f"bench: can't draw {options.json}: {error}")


if __name__ == "__main__":
    main()
