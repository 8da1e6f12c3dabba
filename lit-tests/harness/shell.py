"""Runs a test's RUN lines."""

import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

# These turn a hang into a failure. lit's own limit needs psutil, which Python does not come with.
PROGRAM_SECONDS = 120
SCRIPT_SECONDS = 800


@dataclass(frozen=True)
class Outcome:
    passed: bool
    log: str


def run_lines(
    lines: list[str], directory: Path, environment: dict[str, str], seconds: int = PROGRAM_SECONDS
) -> Outcome:
    """Runs the lines in one bash, up to the first that fails. The log shows each command."""
    script = "ulimit -c 0; set -o pipefail -x\n"
    script += " &&\n".join(f"{{ {line}\n}}" for line in lines)
    with subprocess.Popen(
        ["bash", "-c", script],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as shell:
        try:
            log = shell.communicate(timeout=seconds)[0]
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            return Outcome(False, f"{shell.communicate()[0]}stopped after {seconds} s\n")
        except KeyboardInterrupt:
            os.killpg(shell.pid, signal.SIGKILL)
            raise
    return Outcome(shell.returncode == 0, f"{log}exit status {shell.returncode}\n")
