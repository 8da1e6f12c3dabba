"""The ways to address memory: chapters 8 to 11 of the MI200 manual.

Each makes the trial's `memory` appear in its own address space. A lane works in a cell of 32 bytes,
and v2 holds its byte offset in the whole.
"""

from dataclasses import dataclass

CELL_BYTES = 32


def in_all_lanes(code: str) -> str:
    return f"""s_waitcnt 0; s_mov_b64 s[50:51], exec; s_mov_b64 exec, -1; v_lshlrev_b32 v20, 5, v12
               {code}; s_waitcnt 0; s_mov_b64 exec, s[50:51]"""


def copying(store: str, load: str) -> tuple[str, str]:
    """Code that fills an address space from `memory`, and code that copies it back."""
    offsets = list(enumerate(range(0, CELL_BYTES, 4), start=24))
    fill = [f"global_load_dword v{n}, v20, s[8:9] offset:{at}" for n, at in offsets]
    fill += ["s_waitcnt 0", *(f"{store.format(f'v{n}')} offset:{at}" for n, at in offsets)]
    drain = [f"{load.format(f'v{n}')} offset:{at}" for n, at in offsets]
    drain += [
        "s_waitcnt 0",
        *(f"global_store_dword v20, v{n}, s[8:9] offset:{at}" for n, at in offsets),
    ]
    return in_all_lanes(";".join(fill)), in_all_lanes(";".join(drain))


GLOBAL = ("", "")
GROUP = copying("ds_write_b32 v20, {}", "ds_read_b32 {}, v20")
PRIVATE = copying("buffer_store_dword {}, off, s[0:3], 0", "buffer_load_dword {}, off, s[0:3], 0")


@dataclass(frozen=True)
class Space:
    prefix: str
    copies: tuple[str, str]
    set_up: str
    address: str
    tail: str = ""

    @property
    def is_private(self) -> bool:
        return self.copies is PRIVATE

    def around(self, statement: str) -> str:
        return f"{self.copies[0]}; {self.set_up}; {statement}; {self.copies[1]}"


def pointer(bias: int) -> str:
    """v[16:17] becomes the lane's global address plus the bias."""
    return f"""v_mov_b32 v16, s8; v_mov_b32 v17, s9; v_add_u32 v18, {bias}, v2
               v_ashrrev_i32 v19, 31, v18; v_add_co_u32_e64 v16, s[48:49], v16, v18
               v_addc_co_u32_e64 v17, s[48:49], v17, v19, s[48:49]"""


def aperture(name: str, offset: str) -> str:
    return f"s_mov_b64 s[48:49], src_{name}_base; v_mov_b32 v17, s49; {offset}"


IN_CELL = f"v_and_b32 v16, {CELL_BYTES - 1}, v2"
FLAT = [
    Space("flat", GLOBAL, pointer(0), "v[16:17]"),
    Space("flat", GLOBAL, pointer(-4095), "v[16:17]", " offset:4095"),
    Space("flat", GROUP, aperture("shared", "v_mov_b32 v16, v2"), "v[16:17]"),
    Space("global", GLOBAL, pointer(4096), "v[16:17]", ", off offset:-4096"),
    Space("global", GLOBAL, "v_add_u32 v16, 8, v2", "v16", ", s[8:9] offset:-8"),
]
FLAT_PRIVATE = Space("flat", PRIVATE, aperture("private", IN_CELL), "v[16:17]")
SCRATCH = Space("scratch", PRIVATE, IN_CELL, "v16", ", off")
BUFFER = Space("buffer", PRIVATE, IN_CELL, "v16", ", s[0:3], 0 offen")
SHARED = Space("ds", GROUP, "", "v2")
