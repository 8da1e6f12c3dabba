"""What a seed stands for: a program, and how the executable that holds it is built and run."""

from dataclasses import dataclass
from random import Random

from draft import Draft
from idioms import draw_idiom
from regions import draw_regions
from syntax import C, Cxx, Fortran, Syntax

# Programs with consecutive seeds share an executable, since linking one costs more than a program.
BATCH = 50
# Batches go round these lists. The lengths have no common factor, with each other or with the
# number of compilers, so that a long run has most combinations and a short one has some of each.
LANGUAGES: list[Syntax] = [C(), Fortran(), Cxx(), C(), C(), Fortran(), C()]
LEVELS = ["-O2", "-O2", "-O3", "-O1", "-O2", "-O0", "-O3", "-O2", "-Os", "-O1", "-O2"]
HAS_RANDOM_SCHEDULE = [False, True, False, True, False]


@dataclass(frozen=True)
class Program:
    seed: int
    source: str
    launches: int  # how many times it enters a target region


@dataclass(frozen=True)
class Batch:
    seeds: range  # all with one quotient by BATCH

    @property
    def number(self) -> int:
        return self.seeds.start // BATCH

    @property
    def syntax(self) -> Syntax:
        return LANGUAGES[self.number % len(LANGUAGES)]

    @property
    def level(self) -> str:
        return LEVELS[self.number % len(LEVELS)]

    @property
    def schedule(self) -> str:
        """The value of GANGWAY_SIM_SCHEDULE."""
        is_random = HAS_RANDOM_SCHEDULE[self.number % len(HAS_RANDOM_SCHEDULE)]
        return f"random:{self.number}" if is_random else "late"

    def programs(self) -> list[Program]:
        return [draw_program(seed, self.syntax) for seed in self.seeds]


def draw_program(seed: int, syntax: Syntax) -> Program:
    kind = Random(f"kind {seed}").choices(["plain", "other", "idiom"], [62, 25, 13])[0]
    draft = Draft(seed, syntax, is_plain=kind == "plain")
    regions = draw_idiom(draft) if kind == "idiom" else draw_regions(draft)
    return Program(seed, "\n".join(draft.source(regions)) + "\n", draft.launches)


def batches(first: int, count: int) -> list[Batch]:
    end = first + count
    starts = range(first // BATCH * BATCH, end, BATCH)
    return [Batch(range(max(start, first), min(start + BATCH, end))) for start in starts]
