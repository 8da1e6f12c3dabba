"""The list of expected failures."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import tomllib
from columns import MODE_OPTIONS, Column
from verdicts import Verdict

CHOICES = {"compilers": ["gcc12", "gcc14", "gcc16"], "devices": ["cuda", "hsa"]}
CHOICES["modes"] = list(MODE_OPTIONS)
# An entry can't name the mode `optimize`, which must fail only where `gangway` does.
ENTRY_CHOICES = CHOICES | {"modes": [mode for mode in MODE_OPTIONS if mode != "optimize"]}
FAILURES = [verdict for verdict in Verdict if verdict not in (Verdict.PASSED, Verdict.LEFT_OUT)]


@dataclass(frozen=True)
class Failure:
    tests: list[str]
    verdict: str
    reason: str
    fails_with: str = ""
    may_pass: bool = False
    compilers: list[str] = field(default_factory=CHOICES["compilers"].copy)
    devices: list[str] = field(default_factory=CHOICES["devices"].copy)
    modes: list[str] = field(default_factory=ENTRY_CHOICES["modes"].copy)

    def __post_init__(self) -> None:
        if not (isinstance(self.tests, list) and self.tests and self.reason):
            raise ValueError("each failure needs a list of tests, and a reason")
        if self.verdict not in FAILURES:
            raise ValueError(f"the verdict '{self.verdict}' is none of {', '.join(FAILURES)}")
        # Only the time limit says by itself how a test fails.
        if self.verdict != Verdict.TOO_LONG and re.search(self.fails_with, ""):
            raise ValueError(f"'{self.reason}' needs a 'fails_with' that does not fit any output")
        for key, known in ENTRY_CHOICES.items():
            if not set(getattr(self, key)) <= set(known):
                raise ValueError(f"'{key}' must be a list of some of {', '.join(known)}")
        if "stock" not in self.modes and self.modes != ["check"]:
            raise ValueError("Gangway must pass what GCC's plugin passes: 'modes' lacks stock")

    def covers(self, test: str, column: Column, mode: str) -> bool:
        is_in_column = column.compiler.name in self.compilers and column.vendor in self.devices
        is_in_mode = ("gangway" if mode == "optimize" else mode) in self.modes
        return test in self.tests and is_in_column and is_in_mode

    def explains(self, verdict: Verdict, log: str) -> bool:
        """The commands in the log must not pass for their output."""
        output = re.sub(r"(?m)^[$+] .*\n", "", log)
        return verdict == self.verdict and bool(re.search(self.fails_with, output, re.MULTILINE))


def read_failures(file: Path) -> list[Failure]:
    try:
        return [Failure(**table) for table in tomllib.loads(file.read_text()).get("failure", [])]
    except (OSError, TypeError, ValueError, re.error) as error:
        raise ValueError(f"{file}: {error}") from error
