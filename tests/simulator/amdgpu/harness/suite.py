"""Runs named tests, with the filter and the report of a GoogleTest program."""

import argparse
import fnmatch
import json
import os
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

# A name such as `Scalar.s_add_u32`, and a function that raises AssertionError if the test fails.
Test = tuple[str, Callable[[], None]]


class MissingTool(Exception):
    """Skips the test, or fails it in CI, which has every tool."""


def is_chosen(name: str, patterns: str) -> bool:
    def matches(choices: str) -> bool:
        return any(fnmatch.fnmatchcase(name, choice) for choice in choices.split(":"))

    wanted, _, unwanted = patterns.partition("-")
    return matches(wanted or "*") and not matches(unwanted)


def outcome_of(name: str, body: Callable[[], None]) -> dict[str, Any]:
    try:
        body()
        return {"result": "COMPLETED"}
    except MissingTool as reason:
        if os.environ.get("CI") != "true":
            print(f"[ RUN      ] {name}\n{reason}\n[  SKIPPED ] {name} ")
            return {"result": "SKIPPED"}
        failure = f"{reason}, and CI skips no test"
    except AssertionError as error:
        failure = str(error) or traceback.format_exc()
    except Exception:
        failure = traceback.format_exc()
    print(f"{failure}\n[  FAILED  ] {name}", flush=True)
    return {"result": "COMPLETED", "failures": [{"failure": failure}]}


def run(tests: Iterable[Test], arguments: list[str]) -> int:
    """Returns the exit status."""
    if not __debug__:
        raise SystemExit("these tests check with `assert`, so PYTHONOPTIMIZE must not be set")
    parser = argparse.ArgumentParser(prog="gcn_instruction_tests")
    parser.add_argument("--gtest_filter", default=os.environ.get("GTEST_FILTER", "*"))
    parser.add_argument("--gtest_output", metavar="json:FILE")
    parser.add_argument("--gtest_color", help="ignored")
    parser.add_argument("--gtest_list_tests", action="store_true")
    options = parser.parse_args(arguments)
    chosen = [test for test in tests if is_chosen(test[0], options.gtest_filter)]
    if options.gtest_list_tests:
        print(*(name for name, _ in chosen), sep="\n")
        return 0

    results = []
    for name, body in chosen:
        group, _, case = name.partition(".")
        results.append({"classname": group, "name": case, **outcome_of(name, body)})
    if options.gtest_output:
        report = {"testsuites": [{"testsuite": results}]}
        Path(options.gtest_output.removeprefix("json:")).write_text(json.dumps(report))
    failed = sum("failures" in result for result in results)
    skipped = sum(result["result"] == "SKIPPED" for result in results)
    print(f"{len(results) - failed - skipped} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 0
