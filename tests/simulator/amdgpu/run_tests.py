"""Usage: run_tests.py PROBE_LIBRARY [GoogleTest's options]. README.md describes the tests."""

import gc
import sys

from cases import (
    atomics,
    modes,
    packed,
    code_objects,
    comparison,
    control,
    coverage,
    division,
    faults,
    floating,
    integer,
    lanes,
    launches,
    memory,
    scalar,
    shortcuts,
)
from harness import kernel, suite
from harness.trial import tests_of
from harness.vector_form import named_trials


def main() -> int:
    # The tables are large and have no cycles.
    gc.disable()
    tests = [
        *tests_of("Scalar", scalar.trials()),
        *tests_of("Integer", named_trials(integer.forms())),
        *tests_of("Comparison", named_trials(comparison.forms())),
        *tests_of("Floating", named_trials(floating.forms())),
        *tests_of("Division", [*named_trials(division.forms()), *division.sequences()]),
        *tests_of("Lanes", lanes.trials()),
        *tests_of("Control", control.trials()),
        *tests_of("Modes", modes.trials()),
        *tests_of("Packed", packed.trials()),
        *tests_of("Memory", memory.trials()),
        *tests_of("Atomic", atomics.trials()),
        *tests_of("Shortcut", shortcuts.trials()),
        *kernel.tests_of("Launch", launches.kernels()),
        *kernel.tests_of("Fault", faults.kernels()),
        *code_objects.tests(),
    ]
    tests += coverage.tests({name.partition(".")[2] for name, _ in tests})
    return suite.run(tests, sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
