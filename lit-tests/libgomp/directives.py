"""Reads a test's `dg-` directives, which say how DejaGnu would build, run and judge it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import tcl

TRIPLET = "x86_64-pc-linux-gnu"
# As in DejaGnu, a directive lies on one line, and has blanks inside its braces.
DIRECTIVE = re.compile(r"\{[ \t]+dg-([-a-z]+)[ \t]+(.*)[ \t]\}")
# Checks of what the compiler prints or dumps; needs that this host always meets; and a time limit
# that is meant for a GPU.
IGNORED = {
    *("bogus", "error", "final", "line", "message", "missed", "note"),
    *("optimized", "prune-output", "regexp", "warning", "allow-blank-lines-in-output"),
    *("require-alias", "require-weak", "timeout"),
}
# What `dg-add-options` may name. None needs an option on x86-64 Linux.
OPTION_SETS = {"__float128", "float16", "float32", "float64", "float128", "ieee", "weak_undefined"}

Keywords = Mapping[str, bool]


def holds(selector: str, keywords: Keywords) -> bool:
    """An unknown keyword is an error, since a guess would silently drop or misjudge tests."""
    parts = tcl.words(selector)
    if len(parts) == 2 and parts[0] == "!":
        return not holds(parts[1], keywords)
    if len(parts) == 3 and parts[1] == "&&":
        return holds(parts[0], keywords) and holds(parts[2], keywords)
    if len(parts) == 3 and parts[1] == "||":
        return holds(parts[0], keywords) or holds(parts[2], keywords)
    if len(parts) == 1 and parts[0] != selector:
        return holds(parts[0], keywords)
    if selector in keywords:
        return keywords[selector]
    if parts and all(fnmatchcase(part, "*-*-*") for part in parts):
        return any(fnmatchcase(TRIPLET, part) for part in parts)
    raise ValueError(f"unknown selector '{selector}'")


@dataclass
class Plan:
    """What a test asks for in one configuration."""

    left_out: str = ""  # why it does not apply
    options: list[str] | None = None  # in place of the usual ones
    more_options: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    compiler_variables: dict[str, str] = field(default_factory=dict)
    may_not_build: bool = False
    should_fail: bool = False
    output: str | None = None  # a Tcl regular expression
    output_file: str | None = None  # holds all of the output
    time_factor: float = 1


class Reader:
    def __init__(self, keywords: Keywords, flags: list[str]):
        self.keywords = keywords
        self.flags = flags
        self.plan = Plan()
        self.actions: list[str | None] = []  # of each dg-do; None where it is not selected
        self.output_is_known_wrong = False

    def selection(self, arguments: list[str]) -> tuple[bool, bool]:
        """For `{ target A xfail B }` or either half: whether it applies, and is known to fail."""
        if not arguments:
            return True, False
        halves = re.fullmatch(r"\s*(?:target\s(.*?))?(?:\bxfail\s(.*))?", arguments[0])
        if not halves or len(arguments) > 1:
            raise ValueError(f"expected 'target' or 'xfail' and a selector, not {arguments}")
        applies = halves[1] is None or holds(halves[1], self.keywords)
        return applies, applies and halves[2] is not None and holds(halves[2], self.keywords)

    def has_flags(self, alternatives: str) -> bool:
        flags = [*self.flags, *(self.plan.options or []), *self.plan.more_options]
        return any(
            all(any(fnmatchcase(flag, wanted) for flag in flags) for wanted in group.split())
            for group in tcl.words(alternatives)
            if group
        )

    def condition(self, selector: str = "*-*-*", needed: str = "*", barred: str = "") -> bool:
        """The arguments that follow the comment in dg-skip-if and its like."""
        is_selected = holds(selector.strip().removeprefix("target "), self.keywords)
        is_unlimited = not any(tcl.words(needed))
        has_needed = is_unlimited or self.has_flags(needed)
        return is_selected and has_needed and not self.has_flags(barred)

    def leave_out(self, reason: str) -> None:
        self.plan.left_out = self.plan.left_out or reason

    def read(self, name: str, arguments: list[str]) -> None:
        plan = self.plan
        match name, arguments:
            case "do", [action, *selector]:
                applies, fails = self.selection(selector)
                self.actions.append(action if applies else None)
                if fails:
                    self.leave_out("GCC expects it to fail")
            case "options", [options, *selector]:
                if self.selection(selector)[0]:
                    plan.options, plan.more_options = options.split(), []
            case "additional-options", [options, *selector]:
                if self.selection(selector)[0]:
                    plan.more_options += options.split()
            case "additional-sources", [sources, *selector]:
                if self.selection(selector)[0]:
                    plan.sources += sources.split()
            case "add-options", [option_set] if option_set in OPTION_SETS:
                pass
            case "set-target-env-var", [variable, value]:
                plan.variables[variable] = value
            case "set-compiler-env-var", [variable, value]:
                plan.compiler_variables[variable] = value
            case "require-effective-target", [keyword, *selector]:
                if self.selection(selector)[0] and not holds(keyword, self.keywords):
                    self.leave_out(f"it needs {keyword}")
            case "skip-if", [comment, *condition] if 1 <= len(condition) <= 3:
                if self.condition(*condition):
                    self.leave_out(f"dg-skip-if: {comment}")
            case "xfail-run-if", [comment, *condition] if 1 <= len(condition) <= 3:
                if self.condition(*condition):
                    self.leave_out(f"GCC expects it to fail: {comment}")
            case "xfail-if", [_, *condition] if 1 <= len(condition) <= 3:
                plan.may_not_build |= self.condition(*condition)
            case "excess-errors", [comment, *selector]:
                if "mkoffload" in comment and self.selection(selector)[1]:
                    self.leave_out("GCC expects it not to build")
            case "ice", [_, *condition] if len(condition) <= 3:
                plan.may_not_build |= self.condition(*condition)
            case "shouldfail", [_, *condition] if len(condition) <= 3:
                plan.should_fail |= self.condition(*condition)
            case "output", [pattern, *selector]:
                applies, fails = self.selection(selector)
                self.output_is_known_wrong |= fails
                if applies:
                    plan.output = (plan.output or "") + pattern
            case "output-file", [file, *selector]:
                if self.selection(selector) == (True, False):
                    plan.output_file = file
            case "timeout-factor", [factor, *selector]:
                if self.selection(selector)[0]:
                    plan.time_factor = float(factor)
            case _:
                raise ValueError("unknown directive, or wrong arguments")

    def finish(self) -> Plan:
        selected = [action for action in self.actions if action]
        if self.actions and not selected:
            self.leave_out("its dg-do is for another target")
        elif selected and selected[-1] != "run":
            self.leave_out(f"it is a test of the compiler (dg-do {selected[-1]})")
        if self.output_is_known_wrong:
            self.plan.output = None
        return self.plan


def read_plan(text: str, keywords: Keywords, flags: list[str]) -> Plan:
    """`flags` are those that every test gets. Raises ValueError for what it can't read."""
    reader = Reader(keywords, flags)
    for number, line in enumerate(text.splitlines(), 1):
        directive = DIRECTIVE.search(line)
        if directive and directive[1] not in IGNORED:
            try:
                reader.read(directive[1], tcl.words(directive[2]))
            except ValueError as error:
                # What a test asks for after it has left itself out does not matter.
                if not reader.finish().left_out:
                    raise ValueError(f"line {number}: dg-{directive[1]}: {error}") from error
    return reader.finish()
