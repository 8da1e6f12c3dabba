"""LLVM's own test format, with a time limit and with no way to pass on the host."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lit import Test, TestRunner  # type: ignore[import]
from lit.formats import ShTest  # type: ignore[import]

SECONDS_PER_PROGRAM = 120
SECONDS_IF_ENDLESS = 5


@dataclass
class OffloadTest(ShTest):  # type: ignore[misc]
    endless: list[str]  # the tests that are known to outlast any limit

    def execute(self, test: Any, lit_config: Any) -> Any:
        source = Path(test.getSourcePath()).read_text(errors="replace")
        config = test.config = copy.copy(test.config)
        config.environment = dict(config.environment)
        hides_device = "nvidiagpu" in config.available_features and "CUDA_VISIBLE_DEV" in source
        if not hides_device:
            config.environment["OMP_TARGET_OFFLOAD"] = "mandatory"
        if "omp requires unified_shared_memory" in source:
            config.environment["GANGWAY_SIM_SHARED_MEMORY"] = "1"
        if "REQUIRES: apu" in source and "amdgpu" in config.available_features:
            config.environment["GANGWAY_SIM_APU"] = "1"
            config.available_features = config.available_features | {"apu"}

        # lit's own limit needs a Python package.
        is_endless = "/".join(test.path_in_suite) in self.endless
        limit = f"timeout --verbose {SECONDS_IF_ENDLESS if is_endless else SECONDS_PER_PROGRAM}"
        config.substitutions = [
            (name, f"{limit} {text}" if text in ("%t", "%not --crash %t") else text)
            for name, text in config.substitutions
        ]
        result = TestRunner.executeShTest(test, lit_config, useExternalSh=False)
        # A line for another target becomes an `echo`, and some tests have no other lines.
        if result.code is Test.PASS and "kept_compiler.py" not in result.output:
            return Test.Result(Test.UNSUPPORTED, "it builds nothing for this target")
        return result
