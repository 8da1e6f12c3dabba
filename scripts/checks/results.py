"""What each check found, and the closing report."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum


class Verdict(Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    name: str
    verdict: Verdict
    detail: str = ""  # a failure's output, or a skip's reason


def from_status(name: str, status: int, output: str) -> Result:
    if status == 0:
        return Result(name, Verdict.PASSED)
    return Result(name, Verdict.FAILED, output or f"exit status {status}")


def counts(results: Iterable[Result]) -> str:
    counter = Counter(result.verdict for result in results)
    return ", ".join(f"{counter[verdict]} {verdict.value}" for verdict in Verdict)


@dataclass
class Report:
    skips_fail: bool
    results: list[Result] = field(default_factory=list)
    times: list[str] = field(default_factory=list)

    def stage(self, name: str, checks: Callable[[], Iterable[Result]]) -> None:
        """Runs one stage to its end, whatever fails in it."""
        print(f"=== {name}")
        start, first = time.monotonic(), len(self.results)
        for result in checks():
            if result.verdict is Verdict.SKIPPED and self.skips_fail:
                reason = f"CI allows no skip: {result.detail}"
                self.add(Result(result.name, Verdict.FAILED, reason))
            else:
                self.add(result)
        seconds = time.monotonic() - start
        found = f"  ({counts(self.results[first:])})" if self.results[first:] else ""
        self.times.append(f"{name:<10} {seconds:6.1f} s{found}")

    def add(self, result: Result) -> None:
        self.results.append(result)
        if result.verdict is Verdict.FAILED:
            print(f"FAILED {result.name}\n{result.detail.rstrip()}")

    def close(self) -> int:
        """Prints the summary, and returns the exit status."""
        print("=== summary", *self.times, sep="\n")
        for result in self.results:
            if result.verdict is Verdict.SKIPPED:
                print(f"skipped {result.name}: {result.detail}")
        failed = [result for result in self.results if result.verdict is Verdict.FAILED]
        for result in failed:
            print(f"FAILED {result.name}")
        print(counts(self.results))
        return 1 if failed else 0
