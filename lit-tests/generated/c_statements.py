"""Draws the statements of a loop's body that only C and C++ have."""

from expressions import Iteration, load, value
from scalars import INT
from statements import helper
from syntax import Lines


def switch(at: Iteration) -> Lines:
    own = at.own_element(INT)
    actions = [f"{own} += 3; break;", f"{own} -= 5;", f"{own} ^= 9; break;", "break;"] * 2
    cases = [f"case {number}: {action}" for number, action in enumerate(actions)]
    return [f"switch ({load(at, INT)}) {{", *cases, f"default: {own} += {at.position};", "}"]


def address_of_private(at: Iteration) -> Lines:
    """A callee writes to its caller's frame."""
    draft = at.draft
    name, variable = draft.global_name("add"), draft.local(at.scope, "t")
    draft.functions.append(f"__attribute__((noipa)) void {name}(int *to, int n) {{ *to += n; }}")
    lines = [f"{variable} = {at.position};", f"{name}(&{variable}, {value(at)});"]
    return [*lines, f"{at.own_element(INT)} += {variable};"]


def structure(at: Iteration) -> Lines:
    """A structure is cleared, and then passed by value. GCC may crash on one that is returned."""
    draft = at.draft
    record, variable, size = draft.global_name("record"), draft.name("t"), draft.pick(2, 5, 40)
    draft.definitions.append(f"typedef struct {{ double weight; int parts[{size}]; }} {record};")
    draft.functions += [
        f"__attribute__((noipa)) int {record}_step({record} r, int i) {{",
        "  r.parts[i] += (int)r.weight;",
        "  return r.parts[0] - r.parts[1];",
        "}",
    ]
    return [
        f"{record} {variable};",
        f"memset(&{variable}, 0, sizeof {variable});",
        f"{variable}.weight = {at.position};",
        f"{at.own_element(INT)} += {record}_step({variable}, {at.modulo(size)});",
    ]


def indirect_call(at: Iteration) -> Lines:
    draft, pointer = at.draft, at.draft.name("f")
    callee = draft.syntax.choose(at.modulo(3), helper(draft), helper(draft))
    return [
        f"int (*volatile {pointer})(int, int) = {callee};",
        f"{at.own_element(INT)} += {pointer}({at.position}, {at.modulo(19)});",
    ]


def heap_block(at: Iteration) -> Lines:
    block = at.draft.name("block")
    lines = [
        f"volatile int *{block} = (int *)malloc(2 * sizeof(int));",
        f"{block}[1] = {at.position};",
        f"{at.own_element(INT)} += {block}[1];",
        f"free((void *){block});",
    ]
    return at.draft.syntax.when(f"{at.modulo(at.size // 40 + 1)} == 0", lines)


def private_object(at: Iteration) -> Lines:
    """C++ only. Each thread's copy adds what it has gathered to a total when it is destroyed."""
    draft = at.draft
    tally, variable, total = draft.global_name("tally"), draft.name("tally"), draft.global_name("n")
    draft.definitions += draft.syntax.device_array(total, 1) + [
        "#pragma omp declare target",
        f"struct {tally} {{",
        "  int sum = 0;",
        f"  ~{tally}() {{",
        "    #pragma omp atomic",
        f"    {total}[0] += sum;",
        "  }",
        "};",
        "#pragma omp end declare target",
    ]
    draft.declarations.append(f"{tally} {variable};")
    draft.after += draft.syntax.directive(f"target update from({total})")
    draft.show(total, INT, 1)
    at.scope.private.append(variable)
    return [f"{variable}.sum += {value(at)};"]


def lambda_call(at: Iteration) -> Lines:
    """C++ only. The closure refers to the iteration's variables."""
    draft = at.draft
    apply, variable = draft.global_name("apply"), draft.name("t")
    draft.functions += [
        f"template <class Body> __attribute__((noinline)) void {apply}(int n, Body body) {{",
        "  for (int i = 0; i < n; i++) body(i);",
        "}",
    ]
    return [
        f"int {variable} = {value(at)};",
        f"{apply}({at.modulo(4)}, [&](int i) {{ {variable} += i + 1; }});",
        f"{at.own_element(INT)} += {variable};",
    ]
