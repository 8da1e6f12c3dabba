"""The lit test format for libgomp's testsuite."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import lit.formats  # type: ignore[import]
import lit.Test  # type: ignore[import]
from cases import Case, chosen_cases
from expectations import read_failures
from verdicts import Verdict


class CaseTest(lit.Test.Test):  # type: ignore[misc]
    def __init__(self, suite: Any, config: Any, case: Case):
        # In this order, no worker waits for another to build the same program.
        super().__init__(suite, (case.configuration, case.test), config)
        self.case = case


class DejaGnuFormat(lit.formats.TestFormat):  # type: ignore[misc]
    def __init__(self, options: Namespace):
        self.options = options
        self.failures = read_failures(options.expected)

    def getTestsInDirectory(
        self, suite: Any, path: tuple[str, ...], lit_config: Any, local_config: Any
    ) -> Iterator[CaseTest]:
        if not path:
            yield from (CaseTest(suite, local_config, case) for case in chosen_cases(self.options))

    def execute(self, test: CaseTest, lit_config: Any) -> Any:
        case = test.case
        try:
            record = case.run(self.options)
        except ValueError as error:
            return lit.Test.Result(lit.Test.UNRESOLVED, f"{case.file}: {error}")
        listed = [
            entry for entry in self.failures if entry.covers(case.test, case.column, case.mode)
        ]
        if record.verdict is Verdict.LEFT_OUT:
            return lit.Test.Result(lit.Test.UNSUPPORTED, record.log)
        if record.verdict is Verdict.PASSED:
            # Whether a long test ends in time depends on the machine. XPASS won't do for the
            # others, since Debian's lit takes that for success.
            if any(not entry.may_pass and entry.verdict != Verdict.TOO_LONG for entry in listed):
                return lit.Test.Result(lit.Test.FAIL, "it passed, but is listed as a failure")
            return lit.Test.Result(lit.Test.PASS)
        for entry in listed:
            if entry.explains(record.verdict, record.log):
                return lit.Test.Result(lit.Test.XFAIL, entry.reason)
        return lit.Test.Result(lit.Test.FAIL, f"{record.verdict}: {record.log}")
