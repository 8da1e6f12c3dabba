"""One lasting process for each runtime, and measurements in which they take turns."""

import contextlib
import json
import math
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from report import Figure, Report, Row
from runtimes import PROCESS_SECONDS, Failure, Runtime

Answer = dict[str, float]  # the fields that cases/serve.h prints, and `count`


@dataclass(frozen=True)
class Case:
    name: str
    size: int = 0
    step: int = 8  # every count is a multiple of it


class Worker:
    """It is stopped between requests, since idle OpenMP threads spin."""

    def __init__(self, runtime: Runtime, *arguments: str):
        self.runtime = runtime
        self.arguments = arguments
        self.process: subprocess.Popen[str] | None = None
        self.errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.has_answered = False

    def send(self, line: str) -> None:
        if self.process is None:
            self.errors.seek(0)
            self.errors.truncate()
            self.has_answered = False
            # In a group of its own, the kernel ends a stopped worker if the runner is killed.
            self.process = subprocess.Popen(
                [self.runtime.command(self.runtime.server), *self.arguments],
                cwd=self.runtime.home,
                env=self.runtime.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.errors,
                text=True,
                process_group=0,
            )
        assert self.process.stdin is not None
        self.process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # `receive` says why
            os.write(self.process.stdin.fileno(), f"{line}\n".encode())

    def receive(self) -> Answer:
        assert self.process is not None and self.process.stdout is not None
        if not select.select([self.process.stdout], [], [], PROCESS_SECONDS)[0]:
            raise self.failure(f"gave no answer in {PROCESS_SECONDS} s")
        line = self.process.stdout.readline()
        if not line.startswith("{"):
            raise self.failure(f"printed {line!r}" if line else f"status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        if not self.has_answered:
            has_gangway = "/libgangway.so" in Path(f"/proc/{self.process.pid}/maps").read_text()
            if has_gangway != self.runtime.is_gangway:
                raise self.failure("loaded the wrong runtime; see LD_LIBRARY_PATH")
            if not self.runtime.may_warn and "gangway: warning: " in self.messages():
                raise self.failure("gave a warning")
            self.has_answered = True
        return dict(json.loads(line))

    def measure(self, case: Case, count: int, warm_up: int = 0) -> Answer:
        self.send(f"{case.name} {case.size} {warm_up} {count}")
        return self.receive() | {"count": count}

    def calibrate(self, case: Case, seconds: float) -> int:
        """The count that takes about that long."""
        count = case.step
        while (taken := self.measure(case, count)["seconds"]) < seconds / 8:
            count *= 8
        return max(round(count * seconds / taken / case.step), 1) * case.step

    def finish(self) -> None:
        """Has the last case check its results, and lets the process exit by itself."""
        self.send("close")
        self.receive()
        assert self.process is not None
        self.process.send_signal(signal.SIGCONT)
        try:
            self.process.communicate(timeout=PROCESS_SECONDS)
        except subprocess.TimeoutExpired:
            raise self.failure(f"did not exit in {PROCESS_SECONDS} s") from None
        status, self.process = self.process.returncode, None
        if status != 0:
            raise self.failure(f"status {status}")

    def messages(self) -> str:
        self.errors.seek(0)
        return self.errors.read()

    def failure(self, cause: str) -> Failure:
        self.close()
        return Failure(f"{self.runtime.name}: {cause}: {self.messages()[-1000:].strip()}")

    def close(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.communicate()
            self.process = None


class WorkerPool:
    """A worker that fails is reported and left out of that case. The next case starts it anew."""

    def __init__(self, report: Report, runtimes: Sequence[Runtime], *arguments: str):
        self.report = report
        self.workers = [Worker(runtime, *arguments) for runtime in runtimes]
        self.workers = self.all_at_once(self.workers, "close", "start-up")

    def close(self) -> None:
        for worker in self.workers:
            worker.close()

    @contextlib.contextmanager
    def noting_failure(self, worker: Worker, team: list[Worker], subject: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.report.failures.append(f"{subject}, {failure}")
            team.remove(worker)

    def all_at_once(self, workers: Sequence[Worker], line: str, subject: str) -> list[Worker]:
        """For what is slow and not timed. Returns those that did not fail."""
        team = list(workers)
        for worker in workers:
            worker.send(line)
        for worker in workers:
            with self.noting_failure(worker, team, subject):
                worker.receive()
        return team

    def take_turns(
        self,
        cases: Sequence[Case],
        rounds: int,
        seconds: float,
        takes_part: Callable[[Runtime], bool] = lambda _: True,
    ) -> list[dict[str, list[Answer]]]:
        """For each of some cases that share their data, each runtime's answers."""
        subject = f"{cases[0].name} {cases[0].size}"
        team = [worker for worker in self.workers if takes_part(worker.runtime)]
        team = self.all_at_once(team, f"{subject} 0 {cases[0].step}", subject)
        found = []
        for case in cases:
            counts: dict[Worker, int] = {}
            answers: dict[Worker, list[Answer]] = {worker: [] for worker in team}
            for worker in list(team):
                with self.noting_failure(worker, team, f"{case.name} {case.size}"):
                    counts[worker] = worker.calibrate(case, seconds)
            for turn in range(rounds):
                first = turn % max(len(team), 1)
                for worker in team[first:] + team[:first]:
                    # The warm-up takes the GPU over from the process before.
                    warm_up = math.ceil(counts[worker] // 8 / case.step) * case.step
                    with self.noting_failure(worker, team, f"{case.name} {case.size}"):
                        answers[worker].append(worker.measure(case, counts[worker], warm_up))
            found.append(answers)
        team = self.all_at_once(team, "close", subject)
        return [{worker.runtime.name: answers[worker] for worker in team} for answers in found]


def per_region(
    answers: dict[str, list[Answer]], scale: float, field: str = "seconds", fastest: bool = False
) -> Row:
    return {
        name: Figure([scale * answer[field] / answer["count"] for answer in own], fastest)
        for name, own in answers.items()
    }
