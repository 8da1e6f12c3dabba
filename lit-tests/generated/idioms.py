"""Draws regions that rely on what OpenMP promises about threads: their number, order or identity.

Each is valid, and gives a wrong result if iterations move to other threads without regard for it.
"""

from collections.abc import Sequence

from draft import Draft, Scope
from expressions import Iteration, load, value
from nests import SINGLE_COUNTS
from scalars import DOUBLE, INT, LONG
from syntax import Lines

THREAD, THREADS = "omp_get_thread_num()", "omp_get_num_threads()"
COMBINED = "target teams distribute parallel for"
# A team of GCC's has 8 threads on NVIDIA's GPUs, so a request for these is met.
TEAM_SIZES = [1, 2, 3, 4, 7, 8]
# More threads than a team has on any GPU.
THREAD_SLOTS = 1025


class CountedLoop:
    """A loop from 0, whose iterator is the iteration's position."""

    def __init__(self, draft: Draft, count: int | None = None):
        self.draft = draft
        self.count = draft.pick(*SINGLE_COUNTS) if count is None else count
        self.header = draft.counter(None, draft.number(self.count))
        self.index = self.header.variable
        self.at = Iteration(draft, Scope(), self.index, self.count)

    def under(self, directive: str, clauses: Sequence[str], body: Lines) -> Lines:
        draft, scope = self.draft, self.at.scope
        maps = draft.launch() if directive.startswith("target") else []
        loop = draft.syntax.loop(self.header, scope.declarations + body)
        return draft.syntax.construct(directive, [*clauses, *scope.private_clauses, *maps], loop)

    def add_to_own(self, amount: str) -> Lines:
        return self.draft.syntax.update(self.at.own_element(INT), "+", amount)


def region(draft: Draft, directive: str, clauses: Sequence[str], body: Lines) -> Lines:
    return draft.syntax.construct(directive, [*clauses, *draft.launch()], body)


def atomic_add(draft: Draft, target: str, amount: str | int) -> Lines:
    return draft.syntax.directive("atomic") + draft.syntax.update(target, "+", amount)


def recurrence(draft: Draft) -> Lines:
    """Each iteration needs an earlier one's result, and the clauses keep them in order."""
    syntax, one, loop = draft.syntax, draft.number(1), CountedLoop(draft)
    never, distance = f"if(parallel: {one} > 1)", draft.pick(1, 2, 8, 31)
    directive, *clauses = draft.pick(
        ("target parallel for", f"num_threads({one})"),
        ("target parallel for", never),
        (COMBINED, f"num_teams({one})", f"thread_limit({one})"),
        (COMBINED, f"num_teams({one})", f"num_threads({one})"),
        (COMBINED, f"num_teams({one})", never),
        ("target teams distribute", f"num_teams({one})"),
        ("target parallel for simd", f"num_threads({one})", f"safelen({distance})"),
        ("target simd", f"safelen({distance})"),
        ("target parallel for", "ordered"),
    )
    array = draft.output(INT, loop.count + distance)
    earlier, later = (syntax.element(array, f"{loop.index} + {i}") for i in (0, distance))
    body = syntax.assign(later, syntax.binary(f"({earlier} * 3 + {load(loop.at, INT)})", "%", 101))
    if "ordered" in clauses:
        body = syntax.construct("ordered", [], body)
    return loop.under(directive, clauses, body)


def thread_state(draft: Draft) -> Lines:
    """With a fixed team and schedule, an iteration knows its thread and what that did before."""
    syntax, threads = draft.syntax, draft.pick(*TEAM_SIZES)
    # Without a chunk size, OpenMP fixes the chunks only if they come out even.
    loop = CountedLoop(draft, threads * draft.pick(1, 5, 33, 70))
    chunk = draft.pick("", "", f", {draft.number(draft.pick(1, 3, 32))}")
    clauses = [f"num_threads({draft.number(threads)})", f"schedule(static{chunk})"]
    if draft.chance(0.3):
        body = loop.add_to_own(f"{THREAD} + 10 * {THREADS}")
    else:
        running = draft.variable("running", INT)
        draft.before += syntax.assign(running, 100)
        clauses.append(f"firstprivate({running})")
        body = syntax.update(running, "+", value(loop.at)) + loop.add_to_own(running)
    if draft.chance(0.5):
        return loop.under(COMBINED, ["num_teams(1)", *clauses], body)
    return loop.under("target parallel for", clauses, body)


def team_numbers(draft: Draft) -> Lines:
    loop = CountedLoop(draft)
    clauses = [f"num_teams({draft.number(draft.pick(1, 2, 5, 11))})"]
    clauses.append(f"dist_schedule(static, {draft.number(draft.pick(1, 33, 100))})")
    body = loop.add_to_own("omp_get_team_num() + 20 * omp_get_num_teams()")
    return loop.under(draft.pick(COMBINED, "target teams distribute"), clauses, body)


def counted_threads(draft: Draft) -> Lines:
    """No more copies of a `firstprivate` variable may be seen than there can be threads."""
    syntax, loop = draft.syntax, CountedLoop(draft, draft.pick(33, 257, 1000))
    is_fresh = draft.variable("fresh", INT)
    draft.before += syntax.assign(is_fresh, 1)
    limit = draft.pick(1, 2, 5, 20)
    copies, most = draft.result(INT, 0), draft.result(INT, limit, is_shown=False)
    draft.after += syntax.assign(copies, syntax.choose(f"{copies} <= {most}", "0", copies))
    body = syntax.update(copies, "+", is_fresh) + syntax.assign(is_fresh, 0)
    body += loop.add_to_own(value(loop.at))
    clauses = [f"firstprivate({is_fresh})", f"reduction(+: {copies})"]
    if clause := draft.pick("num_threads", "thread_limit", ""):
        clauses += ["num_teams(1)", f"{clause}({draft.number(limit)})"]
        return loop.under(COMBINED, clauses, body)
    ask = syntax.assign(most, "omp_get_max_threads()")
    return region(draft, "target", [], ask + loop.under("parallel for", clauses, body))


def partial_sums(draft: Draft) -> Lines:
    """A reduction by hand: the code around the loop runs once in each thread."""
    syntax, loop, scalar = draft.syntax, CountedLoop(draft), draft.pick(INT, LONG, DOUBLE)
    own, total = draft.variable("own", scalar), draft.result(scalar, 0)
    lines = syntax.assign(own, 0)
    add = syntax.update(own, "+", value(loop.at, scalar))
    lines += loop.under("for", ["nowait"] * draft.chance(0.7), add)
    if draft.chance(0.5):
        lines += atomic_add(draft, total, own)
    else:
        lines += syntax.construct("critical", [], syntax.update(total, "+", own))
    if draft.chance(0.5):
        lines += atomic_add(draft, total, 1)
        lines += syntax.construct("master", [], atomic_add(draft, total, f"(-{THREADS})"))
    return region(draft, "target parallel", [f"private({own})"], lines)


def slot_for_each_thread(draft: Draft) -> Lines:
    """Threads gather into slots by their numbers, and as many slots as threads are then added."""
    syntax, loop = draft.syntax, CountedLoop(draft)
    slots, total = draft.variable("slots", INT, THREAD_SLOTS), draft.result(INT, 0)
    each = draft.counter(None, "omp_get_max_threads()")
    slot = syntax.element(slots, each.variable)
    gather = syntax.update(syntax.element(slots, THREAD), "+", value(loop.at))
    lines = syntax.loop(each, syntax.assign(slot, 0)) + loop.under("parallel for", [], gather)
    lines += syntax.loop(each, syntax.update(total, "+", slot))
    return region(draft, "target", [f"private({slots})"] * draft.chance(0.5), lines)


def partition_by_hand(draft: Draft) -> Lines:
    """Divides a loop as GCC does, but also acts once in each thread."""
    syntax, scope, count = draft.syntax, Scope(), draft.pick(*SINGLE_COUNTS)
    size, balance = draft.number(count), draft.result(INT, 0)
    me, team, share, rest, first = (draft.local(scope, "t") for _ in range(5))
    lines = syntax.assign(team, THREADS) + syntax.assign(me, THREAD)
    lines += syntax.assign(share, f"{size} / {team}")
    lines += syntax.assign(rest, syntax.binary(size, "%", team))
    lines += syntax.when(f"{me} < {rest}", syntax.update(share, "+", 1) + syntax.assign(rest, 0))
    lines += syntax.assign(first, f"{share} * {me} + {rest}")
    loop = draft.counter(scope, f"{first} + {share}", first)
    at = Iteration(draft, scope, loop.variable, count)
    lines += syntax.loop(loop, syntax.update(at.own_element(INT), "+", value(at)))
    lines += atomic_add(draft, balance, f"({share} + 1)")
    clauses = scope.private_clauses
    if draft.chance(0.5):
        clauses.append(f"num_threads({draft.number(draft.pick(*TEAM_SIZES))})")
        return region(draft, "target parallel", clauses, scope.declarations + lines)
    # An earlier parallel region with the same settings has as many threads.
    ask = syntax.construct("master", [], syntax.update(balance, "-", THREADS))
    work = syntax.construct("parallel", clauses, scope.declarations + lines)
    return region(draft, "target", [], syntax.construct("parallel", [], ask) + work)


def same_static_schedule(draft: Draft) -> Lines:
    """Two loops of one length and static schedule need no barrier between them."""
    syntax, first = draft.syntax, CountedLoop(draft)
    second, array = CountedLoop(draft, first.count), draft.output(INT, first.count)
    schedule = f"schedule(static{draft.pick('', '', ', 1', ', 5')})"
    write = syntax.update(syntax.element(array, first.index), "+", value(first.at))
    lines = first.under("for", [schedule, "nowait"], write)
    read = second.add_to_own(syntax.element(array, second.index))
    lines += second.under("for", [schedule, "nowait"], read)
    return region(draft, "target parallel", [], lines)


def ring(draft: Draft) -> Lines:
    """Threads pass values to their neighbours, with barriers in between."""
    syntax, scope, threads = draft.syntax, Scope(), draft.pick(*TEAM_SIZES)
    slots, taken = draft.output(INT, threads), draft.local(scope, "t")
    neighbour = syntax.element(slots, syntax.binary(f"({THREAD} + 1)", "%", THREADS))
    turn = syntax.assign(taken, neighbour) + syntax.directive("barrier")
    turn += syntax.assign(syntax.element(slots, THREAD), f"2 * {taken} + {THREAD}")
    turn += syntax.directive("barrier")
    lines = syntax.loop(draft.counter(scope, draft.number(draft.pick(1, 4))), turn)
    clauses = [f"num_threads({draft.number(threads)})", *scope.private_clauses]
    return region(draft, "target parallel", clauses, scope.declarations + lines)


def reduction_then_use(draft: Draft) -> Lines:
    """Every thread reads a reduction's result in the region that made it."""
    syntax, scalar = draft.syntax, draft.pick(INT, LONG, DOUBLE)
    first, second, total = CountedLoop(draft), CountedLoop(draft), draft.result(scalar, 2)
    add = syntax.update(total, "+", value(first.at, scalar))
    lines = first.under("for", [f"reduction(+: {total})"], add)
    lines += second.under("for", [], second.add_to_own(syntax.cast(total, INT)))
    return region(draft, "target parallel", [], lines)


def reduction_over_threads(draft: Draft) -> Lines:
    """A reduction with no loop has one share for each thread of each team."""
    syntax, total = draft.syntax, draft.result(draft.pick(INT, LONG, DOUBLE), 0)
    clause = f"reduction(+: {total})"
    threads = f"num_threads({draft.number(draft.pick(*TEAM_SIZES))})"
    lines = syntax.construct("parallel", [clause, threads], syntax.update(total, "+", 1))
    lines += syntax.update(total, "+", 100)
    teams = f"num_teams({draft.number(draft.pick(1, 3, 11))})"
    return region(draft, "target teams", [clause, teams], lines)


def histogram_in_simd(draft: Draft) -> Lines:
    """Lanes that GCC already uses meet at atomic operations."""
    syntax, loop, scalar = draft.syntax, CountedLoop(draft), draft.pick(INT, LONG, DOUBLE)
    own_bin = syntax.element(draft.output(scalar, 5), loop.at.modulo(5))
    return loop.under(f"{COMBINED} simd", [], atomic_add(draft, own_bin, value(loop.at, scalar)))


def prefix_sum(draft: Draft) -> Lines:
    syntax, loop, total = draft.syntax, CountedLoop(draft), draft.result(INT, 0)
    body = syntax.update(total, "+", value(loop.at)) + syntax.directive(f"scan inclusive({total})")
    body += loop.add_to_own(total)
    lines = loop.under("parallel for", [f"reduction(inscan, +: {total})"], body)
    return region(draft, "target", [], lines)


def orphaned_loop(draft: Draft) -> Lines:
    """A function has a `for`, and is called both inside and outside a parallel region."""
    syntax, count = draft.syntax, draft.pick(*SINGLE_COUNTS)
    name, array = draft.global_name("orphan"), draft.global_name("shared")
    draft.definitions += syntax.device_array(array, count + 1)
    outer, draft.declarations = draft.declarations, []
    loop = draft.counter(None, "a")
    add = syntax.update(syntax.element(array, loop.variable), "+", f"{loop.variable} + b")
    body = syntax.construct("for", [], syntax.loop(loop, add))
    draft.functions += syntax.function(name, draft.declarations, body, "b")
    draft.declarations = outer
    ignored, size = draft.variable("ignored", INT), draft.number(count)
    call = syntax.assign(ignored, f"{name}({size}, 3)")
    lines = call + syntax.construct("parallel", [f"private({ignored})"], call)
    lines = region(draft, "target", [f"private({ignored})"], lines)
    reader = CountedLoop(draft, count)
    return lines + reader.under(
        COMBINED, [], reader.add_to_own(syntax.element(array, reader.index))
    )


def device_array_and_tasks(draft: Draft) -> Lines:
    """Plain loops share a `declare target` array with a region that needs all of libgomp."""
    syntax, count = draft.syntax, draft.pick(1, 33, 100)
    array = draft.global_name("shared")
    draft.definitions += syntax.device_array(array, count)
    writer = CountedLoop(draft, count)
    write = syntax.assign(syntax.element(array, writer.index), value(writer.at))
    lines = writer.under(COMBINED, [], write)
    tasks = CountedLoop(draft, count)
    change = syntax.update(syntax.element(array, tasks.index), "+", tasks.index)
    spawn = syntax.construct("single", [], tasks.under("taskloop", ["num_tasks(3)"], change))
    lines += region(draft, "target parallel", [], spawn)
    reader = CountedLoop(draft, count)
    return lines + reader.under(
        COMBINED, [], reader.add_to_own(syntax.element(array, reader.index))
    )


def sections(draft: Draft) -> Lines:
    syntax, array, lines = draft.syntax, draft.output(INT, 11), []
    for i in range(draft.pick(1, 3, 11)):
        lines += syntax.directive("section") + syntax.update(syntax.element(array, i), "+", i + 1)
    return region(draft, "target", [], syntax.construct("parallel sections", [], lines))


def nesting_level(draft: Draft) -> Lines:
    """The routines that describe a team answer rightly inside a loop, and after it."""
    syntax, loop, after = draft.syntax, CountedLoop(draft), draft.result(INT, 0)
    is_member = syntax.choose(f"{THREAD} < {THREADS}", "10", "0")
    lines = loop.under(
        "parallel for", [], loop.add_to_own(draft.pick("omp_get_level()", is_member))
    )
    lines += syntax.assign(after, f"{THREADS} + 10 * {THREAD}")
    return region(draft, "target", [], lines)


def draw_idiom(draft: Draft) -> Lines:
    weights = {recurrence: 6, thread_state: 4, counted_threads: 3, partial_sums: 3}
    weights |= {team_numbers: 2, slot_for_each_thread: 2, partition_by_hand: 2}
    weights |= {same_static_schedule: 2, reduction_then_use: 2, reduction_over_threads: 2}
    weights |= {ring: 1, prefix_sum: 1, orphaned_loop: 1, device_array_and_tasks: 1}
    weights |= {histogram_in_simd: 1, sections: 1, nesting_level: 1}
    return draft.weighted(weights)(draft)
