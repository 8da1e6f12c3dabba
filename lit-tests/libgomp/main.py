"""`./dev libgomp-tests`: fetches the tests, runs them with lit, and sums up the verdicts."""

import json
import os
import subprocess
import sys
from argparse import Namespace
from collections import Counter

from cases import Case, chosen_cases
from compilers import find_compiler
from expectations import FAILURES, read_failures
from options import HERE, PROJECT, parse
from programs import recipe_for
from verdicts import Verdict

LIT = "/usr/lib/llvm-19/build/utils/lit/lit.py"


def prepare(options: Namespace) -> None:
    if not (options.build / "bin/gangway").exists():
        raise ValueError(f"{options.build}/bin/gangway is missing: build first, or give --build")
    if not os.path.exists(LIT):
        raise ValueError(f"{LIT} is missing; install llvm-19-tools")
    read_failures(options.expected)
    for compiler in map(find_compiler, options.compilers):
        if compiler.missing:
            raise ValueError(compiler.missing)
        fetch = [str(PROJECT / "scripts/libgomp-tests"), str(compiler.version)]
        if not options.tests and subprocess.run(fetch).returncode != 0:
            raise ValueError(f"the tests of {compiler.name} could not be fetched")


def list_cases(cases: list[Case]) -> int:
    status = 0
    for case in cases:
        try:
            reason = recipe_for(case.file, case.column).plan.left_out
            state = f"left out: {reason}" if reason else "applies"
        except ValueError as error:
            status, state = 1, f"error: {error}"
        print(f"{case.test}/{case.configuration}: {state}")
    return status


def run_lit(options: Namespace) -> int:
    command = [sys.executable, "-B", LIT, str(HERE), f"--workers={options.jobs}", "--order=lexical"]
    command += [f"--param=arguments={json.dumps(sys.argv[1:])}", *["--verbose"] * options.verbose]
    command += ["--succinct", f"--output={options.report}"] if options.report else []
    modules = os.pathsep.join([str(HERE), str(HERE.parent / "harness")])
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": modules}).returncode


def sum_up(cases: list[Case], options: Namespace) -> None:
    failures = read_failures(options.expected)
    totals: dict[str, Counter[Verdict]] = {}
    print()
    for case in cases:
        record = case.last_record(options)
        if record is None:
            continue
        totals.setdefault(case.configuration, Counter())[record.verdict] += 1
        is_expected = any(
            entry.covers(case.test, case.column, case.mode)
            and entry.explains(record.verdict, record.log)
            for entry in failures
        )
        if record.verdict in FAILURES and not is_expected:
            print(
                f"{case.test}/{case.configuration}: {record.verdict}: {record.log.splitlines()[0]}"
            )
    print(f"\n{'':28}", *(f"{verdict:>10}" for verdict in Verdict))
    for configuration, counts in totals.items():
        print(f"{configuration:28}", *(f"{counts[verdict]:10}" for verdict in Verdict))
    print(f"Each test's output is in {options.output}")


def main() -> int:
    options = parse(sys.argv[1:])
    try:
        prepare(options)
        cases = chosen_cases(options)
        if not cases:
            raise ValueError("no test is chosen")
    except ValueError as error:
        print(f"dev: error: {error}", file=sys.stderr)
        return 2
    if options.list:
        return list_cases(cases)
    status = run_lit(options)
    sum_up(cases, options)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
