"""How a test is expected to fail: the FAILS-WITH line that follows each XFAIL or STOCK-XFAIL."""

import re
from dataclasses import dataclass
from pathlib import Path

from lit.BooleanExpression import BooleanExpression  # type: ignore[import]

KEYWORD = re.compile(r"\b(STOCK-XFAIL|XFAIL|FAILS-WITH):(.*)")
# The shell shows each command, which must not pass for the command's output.
TRACED_COMMAND = re.compile(r"^\++ .*\n", re.MULTILINE)


@dataclass(frozen=True)
class ExpectedFailure:
    """The patterns that hold in one column, any of which excuses a failure."""

    patterns: list[str]

    def complaint(self, log: str) -> str:
        """Empty if this is the log of the expected failure."""
        output = TRACED_COMMAND.sub("", log)
        if any(re.search(pattern, output, re.MULTILINE) for pattern in self.patterns):
            return ""
        return f"--- it should fail with {' or '.join(map(repr, self.patterns))}, but\n{log}"


def expected_failure(file: Path, keyword: str, features: set[str]) -> ExpectedFailure:
    """`keyword` is XFAIL or STOCK-XFAIL. Raises ValueError for a line that lacks its partner."""
    lines = [(name, rest.strip()) for name, rest in KEYWORD.findall(file.read_text("latin-1"))]
    names = [name for name, _ in lines]
    if "FAILS-WITH" in names[::2] or names[1::2] != ["FAILS-WITH"] * len(names[::2]):
        raise ValueError("each XFAIL or STOCK-XFAIL needs one FAILS-WITH line after it")
    patterns = []
    for (name, conditions), (_, pattern) in zip(lines[::2], lines[1::2], strict=True):
        try:
            if re.search(pattern, ""):
                raise ValueError(f"'FAILS-WITH: {pattern}' fits any failure")
        except re.error as error:
            raise ValueError(f"'FAILS-WITH: {pattern}': {error}") from error
        holds = (
            condition == "*" or BooleanExpression.evaluate(condition, features)
            for condition in map(str.strip, conditions.split(","))
        )
        if name == keyword and any(holds):
            patterns.append(pattern)
    return ExpectedFailure(patterns)
