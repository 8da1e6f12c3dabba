"""As much of Tcl as the arguments of `dg-` directives need: words, and regular expressions."""

import re

ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"', re.DOTALL)
BARE = re.compile(r"(?:\\.|\S)+", re.DOTALL)
# What Tcl's regular expressions spell differently from Python's.
SPELLINGS = {
    r"\m": r"\b(?=\w)",
    r"\M": r"\b(?<=\w)",
    r"\y": r"\b",
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:space:]": r"\s",
    "[:xdigit:]": "0-9a-fA-F",
}


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), text, flags=re.DOTALL)


def closing_brace(text: str, start: int) -> int:
    depth = 0
    for match in re.compile(r"\\.|[{}]").finditer(text, start):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if depth == 0:
            return match.start()
    raise ValueError(f"a brace is not closed in '{text}'")


def words(text: str) -> list[str]:
    """Splits a list. Braces keep their contents as they are; elsewhere backslashes are resolved."""
    found = []
    position = 0
    while bare := BARE.search(text, position):
        start = bare.start()
        if text[start] == "{":
            position = closing_brace(text, start) + 1
            found.append(text[start + 1 : position - 1])
        elif text[start] == '"':
            quoted = QUOTED.match(text, start)
            if not quoted:
                raise ValueError(f"a quote is not closed in '{text}'")
            position = quoted.end()
            found.append(unescaped(quoted[1]))
        else:
            position = bare.end()
            found.append(unescaped(bare[0]))
    return found


def regular_expression(pattern: str) -> re.Pattern[str]:
    """In Tcl a dot matches a newline too."""
    ours = re.sub(r"\\.|\[:\w+:\]", lambda match: SPELLINGS.get(match[0], match[0]), pattern)
    try:
        return re.compile(ours, re.DOTALL)
    except re.error as error:
        raise ValueError(f"can't read the pattern {pattern!r}: {error}") from error
