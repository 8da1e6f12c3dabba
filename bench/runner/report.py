"""What the parts find, as Markdown and as JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any


def short(value: float) -> str:
    if 0 < abs(value - 1) < 0.005:
        return f"{value:.4f}"  # or a verdict would seem to contradict its figure
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:.3g}"


@dataclass(frozen=True)
class Figure:
    """One sample a round, or only a remark. Its value is their median, or else the least."""

    samples: Sequence[float]
    is_fastest: bool = False
    remark: str = ""

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def value(self) -> float:
        return min(self.samples) if self.is_fastest else self.median

    def __str__(self) -> str:
        if not self.samples:
            return self.remark
        least, most = min(self.samples), max(self.samples)
        spread = short(self.median) if self.is_fastest else f"{short(least)} to {short(most)}"
        text = short(self.value) + (f" ({spread})" if len(self.samples) > 1 else "")
        return f"{text}, {self.remark}" if self.remark else text

    def as_json(self) -> dict[str, Any]:
        value = self.value if self.samples else None
        return {"value": value, "samples": list(self.samples), "remark": self.remark}


Row = dict[str, Figure]  # by column


def markdown(heading: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    rule = "|" + "---|" * text_columns + "--:|" * (len(heading) - text_columns)
    lines = ["| " + " | ".join(cells) + " |" for cells in (heading, *rows)]
    return "\n".join([lines[0], rule, *lines[1:]])


@dataclass
class Table:
    name: str
    title: str
    device: str
    method: str
    rows: dict[str, Row] = field(default_factory=dict)

    def __str__(self) -> str:
        widest_first = sorted(self.rows.values(), key=len, reverse=True)
        columns = list(dict.fromkeys(column for row in widest_first for column in row))
        cells = [
            [case, *(str(row.get(column, "")) for column in columns)]
            for case, row in self.rows.items()
        ]
        table = markdown(["Case", *columns], cells)
        return f"### {self.title}\n\nOn {self.device}. {self.method}\n\n{table}\n"


@dataclass(frozen=True)
class Target:
    subject: str
    device: str
    value: float | None  # None if a figure is missing
    at_most: float | None = None
    at_least: float | None = None
    spread: tuple[float, float] | None = None

    def holds_for(self, value: float) -> bool:
        is_over = self.at_most is not None and value > self.at_most
        return not is_over and (self.at_least is None or value >= self.at_least)

    @property
    def bound(self) -> str:
        if self.at_most is not None:
            return f"at most {self.at_most:g}"
        return "none" if self.at_least is None else f"at least {self.at_least:g}"

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "unmeasured"
        if self.bound == "none":
            return ""
        if self.holds_for(self.value):
            return "met"
        is_close = any(self.holds_for(end) for end in self.spread or ())
        return "missed, within the spread" if is_close else "MISSED"


@dataclass
class Report:
    """Prints each table as it comes, so that a run that is cut short still shows something."""

    setting: dict[str, Any]
    tables: list[Table] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, table: Table) -> None:
        table.rows = {case: row for case, row in table.rows.items() if row}
        if table.rows:
            self.tables.append(table)
            print(table, flush=True)

    def compare(
        self,
        subject: str,
        device: str,
        above: Figure | None,
        below: Figure | None,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        ratio = spread = None
        if above and below and below.value > 0:
            ratio = above.value / below.value
            if not above.is_fastest and min(below.samples) > 0:
                least, most = min(above.samples), max(above.samples)
                spread = (least / max(below.samples), most / min(below.samples))
        self.targets.append(Target(subject, device, ratio, at_most, at_least, spread))

    def conclusion(self) -> str:
        cells = [
            [t.subject, t.device, "" if t.value is None else short(t.value), t.bound, t.verdict]
            for t in self.targets
        ]
        heading = ["Measure", "On", "Figure", "Target", "Verdict"]
        paragraphs = ["### Targets", markdown(heading, cells, text_columns=2)] if cells else []
        paragraphs += [f"Skipped: {reason}" for reason in self.skipped]
        paragraphs += [f"FAILED: {failure}" for failure in self.failures]
        return "\n\n".join(paragraphs)

    def as_json(self) -> dict[str, Any]:
        def rows_of(table: Table) -> dict[str, Any]:
            return {
                case: {column: figure.as_json() for column, figure in row.items()}
                for case, row in table.rows.items()
            }

        return self.setting | {
            "tables": [vars(table) | {"rows": rows_of(table)} for table in self.tables],
            "targets": [vars(target) | {"verdict": target.verdict} for target in self.targets],
            "skipped": self.skipped,
            "failures": self.failures,
        }
