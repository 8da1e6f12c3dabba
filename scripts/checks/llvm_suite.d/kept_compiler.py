"""Runs Clang, or repeats what it did for the same command and inputs.

Usage: kept_compiler.py STORE gangway|stock CLANG ARGUMENT...
Its exit status is NOT_BUILT if the build fails.
"""

import hashlib
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

NOT_BUILT = 86
HARNESS = Path(__file__).resolve().parents[3] / "lit-tests/harness"
# Larger inputs are the toolchain's, whose version is in the store's name.
LARGEST_HASHED = 16 << 20


def key_of(command: list[str], output: str) -> str:
    digest = hashlib.sha256("\0".join(command).encode())
    for path in (Path(word) for word in command[1:] if word != output):
        if os.path.isfile(path) and path.stat().st_size <= LARGEST_HASHED:
            digest.update(path.read_bytes())
    return digest.hexdigest()


def build(command: list[str], output: str, entry: Path) -> None:
    """Fills the entry at one stroke. A crash is not kept, since it may be the machine's doing."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode < 0 or b"Killed" in done.stdout or b"No space left" in done.stdout:
        sys.stderr.buffer.write(done.stdout)
        sys.exit(f"{command[0]} was stopped")
    draft = Path(tempfile.mkdtemp(dir=entry.parent))
    (draft / "messages").write_bytes(done.stdout)
    if done.returncode == 0:
        shutil.copy(output, draft / "output")
    draft.rename(entry)


def for_stock(built: Path) -> Path:
    """The same program, with the cubin headers that LLVM 19's runtime accepts."""
    recipe = HARNESS / "stock.py"
    folder = built.with_name(hashlib.sha256(recipe.read_bytes()).hexdigest()[:16])
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=built.parent))
        shutil.copy(built, draft)
        runpy.run_path(str(recipe))["rewrite_cubin_headers"](draft)
        draft.rename(folder)
    return folder / built.name


def main() -> int:
    store, runtime, *command = sys.argv[1:]
    output = [name for flag, name in zip(command, command[1:], strict=False) if flag == "-o"][-1]
    entry = Path(store) / key_of(command, output)
    if not entry.exists():
        build(command, output, entry)
    entry.touch()
    sys.stderr.buffer.write((entry / "messages").read_bytes())
    built = entry / "output"
    if not built.exists():
        return NOT_BUILT
    if runtime == "stock" and any(word.startswith("--offload-arch=sm_") for word in command):
        built = for_stock(built)
    Path(output).unlink(missing_ok=True)
    shutil.copy(built, output)
    return 0


if __name__ == "__main__":
    sys.exit(main())
