"""lit's entry point. lit-tests/README.md describes the parameters and the substitutions."""

import os
import sys
from pathlib import Path
from typing import Any

# lit supplies these two when it runs this file.
config: Any = globals()["config"]
lit_config: Any = globals()["lit_config"]

here = Path(__file__).resolve().parent
# lit pickles tests for its workers, so their classes must live in a module that can be imported.
sys.path.insert(0, str(here / "harness"))
from matrix import MatrixFormat, read_settings  # noqa: E402

try:
    settings = read_settings(lit_config.params, here.parent)
except ValueError as error:
    lit_config.fatal(str(error))
for compiler in settings.compilers:
    if compiler.missing:
        lit_config.note(f"skipping the tests of {compiler.name}: {compiler.missing}")

config.name = "Gangway"
config.test_source_root = str(here)
config.test_exec_root = str(settings.output)
config.suffixes = {".c", ".cpp", ".f90", ".test"}
config.excludes = {"Inputs", "differential", "generated", "harness", "libgomp"}
config.test_format = MatrixFormat(settings)

# What a lit.local.cfg may change.
config.every_mode = False
config.every_compiler = True
config.vendors = ["cuda"]
config.families = ["gcc"]

cache = settings.build / "CMakeCache.txt"
if cache.exists() and "GANGWAY_SANITIZER:STRING=address" in cache.read_text():
    config.available_features.add("sanitizer")

config.environment["PATH"] = f"/usr/lib/llvm-19/bin:{config.environment['PATH']}"
# What one test has linked must not change the driver calls of another.
config.environment["GANGWAY_CACHE_DIR"] = "off"
visibility = ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
for name in ("HOME", "XDG_CACHE_HOME", "GANGWAY_TOOLCHAINS", "CI", "ASAN_OPTIONS", *visibility):
    if name in os.environ:
        config.environment[name] = os.environ[name]
