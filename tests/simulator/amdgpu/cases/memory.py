"""Loads and stores."""

import itertools
import struct
from collections.abc import Sequence

from cases.scalar import Cases
from cases.spaces import BUFFER, CELL_BYTES, FLAT, FLAT_PRIVATE, SCRATCH, SHARED, Space
from harness.assembler import ONLY_GFX90A
from harness.operands import unsigned
from harness.trial import ALL_LANES, LANES, MEMORY_WORDS, State, Trial, Values, background
from harness.vector_form import SOME_LANES, in_lanes

WORDS = struct.Struct(f"<{MEMORY_WORDS}I")
BYTES = WORDS.pack(*background("memory"))
MASKS = (ALL_LANES, SOME_LANES, 1, 0)
# An inactive lane's address is never used.
NOWHERE = [0x7FFF0000] * len(LANES)

# The bytes that each moves, and its endings as a flat load, a flat store, an LDS read and a write.
SIZES = [
    (1, "ubyte", "byte", "u8", "b8"),
    (1, "sbyte", "", "i8", ""),
    (2, "ushort", "short", "u16", "b16"),
    (2, "sshort", "", "i16", ""),
    (4, "dword", "dword", "b32", "b32"),
    (8, "dwordx2", "dwordx2", "b64", "b64"),
    (12, "dwordx3", "dwordx3", "b96", "b96"),
    (16, "dwordx4", "dwordx4", "b128", "b128"),
]


def registers(first: int, size: int, letter: str = "v") -> str:
    return f"{letter}{first}" if size <= 4 else f"{letter}[{first}:{first + size // 4 - 1}]"


def offsets_for(space: Space, size: int, is_aligned: bool = True) -> list[int]:
    step = 1 << (size - 1).bit_length() if is_aligned else 1
    cells = [lane if space.is_private else lane * 37 % 64 for lane in LANES]
    starts = range(0, CELL_BYTES - size + 1, step)
    return [CELL_BYTES * cells[lane] + starts[(lane + 1) % len(starts)] for lane in LANES]


def loaded(
    offsets: Sequence[int], size: int, active: int, extends: bool = False
) -> dict[str, Values]:
    """What v8 and those after it hold after a load."""
    numbers = [int.from_bytes(BYTES[at : at + size], "little", signed=extends) for at in offsets]
    return {
        f"v{8 + n}": in_lanes(
            active, [unsigned(x >> 32 * n, 32) for x in numbers], background(f"v{8 + n}")
        )
        for n in range((size + 3) // 4)
    }


def stored(
    offsets: Sequence[int], size: int, active: int, first: int = 4, old: bytes = BYTES
) -> bytes:
    """The memory after a store from the given register and those after it."""
    memory, columns = bytearray(old), [background(f"v{first + n}") for n in range(4)]
    for lane, at in enumerate(offsets):
        if active >> lane & 1:
            memory[at : at + size] = struct.pack("<4I", *(own[lane] for own in columns))[:size]
    return bytes(memory)


def loads_and_stores() -> Cases:
    spaces = [*FLAT, FLAT_PRIVATE, SCRATCH, BUFFER, SHARED]
    for space, (size, *endings), active in itertools.product(spaces, SIZES, MASKS):
        load, store = endings[2:] if space is SHARED else endings[:2]
        verbs = ("read", "write") if space is SHARED else ("load", "store")
        # ROCm sets the device up for global accesses at any address.
        is_aligned = active != SOME_LANES or space.copies[0] != ""
        offsets = offsets_for(space, size, is_aligned)
        given = {"exec": active, "v2": in_lanes(active, offsets, NOWHERE)}
        name = f"{space.prefix}_{verbs[0]}_{load}"
        code = space.around(f"{name} {registers(8, size)}, {space.address}{space.tail}")
        yield name, Trial(code, given, loaded(offsets, size, active, extends=not store))
        if store:
            name = f"{space.prefix}_{verbs[1]}_{store}"
            operands = [space.address, registers(4, size)][:: -1 if space is BUFFER else 1]
            rest = f"{', '.join(operands)}{space.tail}"
            expected = {"memory": WORDS.unpack(stored(offsets, size, active))}
            yield name, Trial(space.around(f"{name} {rest}"), given, expected)
            if size <= 2:
                name, turned = (
                    f"{name}_d16_hi",
                    [unsigned(x << 16 | x >> 16, 32) for x in background("v4")],
                )
                yield name, Trial(space.around(f"{name} {rest}"), {**given, "v4": turned}, expected)


def regular_patterns() -> Cases:
    """Lanes side by side may be served at once, but not if one is out of line or switched off."""
    for space, (size, load, store, read, write) in itertools.product([*FLAT, SHARED], SIZES):
        if space is SHARED and size == 12:
            continue  # LDS would need these aligned to 16
        side_by_side = [1024 + size * lane for lane in LANES]
        patterns = [(side_by_side, active) for active in (ALL_LANES, ALL_LANES, ALL_LANES >> 1)]
        patterns += [
            ([*side_by_side[:n], 0, *side_by_side[n + 1 :]], ALL_LANES) for n in (0, 37, 63)
        ]
        patterns.append((side_by_side[::-1], ALL_LANES))
        loading = f"ds_read_{read}" if space is SHARED else f"{space.prefix}_load_{load}"
        storing = f"ds_write_{write}" if space is SHARED else f"{space.prefix}_store_{store}"
        for offsets, active in patterns:
            given = {"exec": active, "v2": offsets}
            code = space.around(f"{loading} {registers(8, size)}, {space.address}{space.tail}")
            yield loading, Trial(code, given, loaded(offsets, size, active, extends=not store))
            if store:
                code = space.around(f"{storing} {space.address}, {registers(4, size)}{space.tail}")
                expected = {"memory": WORDS.unpack(stored(offsets, size, active))}
                yield storing, Trial(code, given, expected)


def unusual_operands() -> Cases:
    space, offsets = FLAT[0], offsets_for(FLAT[0], 8)
    given = {"v2": offsets}
    code = space.around("flat_load_dwordx2 v[16:17], v[16:17]; s_waitcnt 0")
    code += "; v_mov_b32 v8, v16; v_mov_b32 v9, v17"
    yield "load_over_the_address", Trial(code, given, loaded(offsets, 8, ALL_LANES))
    code = space.around("flat_load_dwordx2 a[8:9], v[16:17] glc slc; s_waitcnt 0")
    code += "; v_accvgpr_read_b32 v8, a8; v_accvgpr_read_b32 v9, a9"
    yield "load_to_accumulators", Trial(code, given, loaded(offsets, 8, ALL_LANES), ONLY_GFX90A)
    code = "v_accvgpr_write_b32 a8, v4; v_accvgpr_write_b32 a9, v5;"
    code += space.around("flat_store_dwordx2 v[16:17], a[8:9]")
    expected: State = {"memory": WORDS.unpack(stored(offsets, 8, ALL_LANES))}
    yield "store_from_accumulators", Trial(code, given, expected, ONLY_GFX90A)

    # Odd lanes go to LDS, which holds their numbers, and even lanes to global memory.
    mixed = """v_lshlrev_b32 v20, 2, v12; ds_write_b32 v20, v12; s_waitcnt 0
        s_mov_b64 s[48:49], src_shared_base; s_mov_b64 exec, s[20:21]
        v_mov_b32 v16, v20; v_mov_b32 v17, s49; s_mov_b64 exec, -1; flat_load_dword v8, v[16:17]"""
    odd = ALL_LANES // 3 * 2
    words = [int.from_bytes(BYTES[at : at + 4], "little") for at in offsets]
    expected = {"v8": in_lanes(odd, LANES, words)}
    yield "lanes_in_two_spaces", Trial(space.around(mixed), {**given, "s[20:21]": odd}, expected)

    # The scalar offset of a swizzled buffer counts bytes of the whole wave.
    code = BUFFER.around("s_movk_i32 s48, 512; buffer_load_dword v8, off, s[0:3], s48 offset:4")
    expected = loaded([CELL_BYTES * lane + 12 for lane in LANES], 4, ALL_LANES)
    yield "buffer_scalar_offset", Trial(code, {}, expected)
    code = SCRATCH.around("s_movk_i32 s48, 16; scratch_load_dword v8, off, s48 offset:-4")
    yield "scratch_scalar_address", Trial(code, {}, expected)
    code = SHARED.around("ds_read_b32 v8, v2 offset:1028")
    given = {"v2": [4 * lane for lane in LANES]}
    yield "ds_offset", Trial(code, given, loaded([4 * n + 1028 for n in LANES], 4, ALL_LANES))


def pairs_in_group_memory() -> Cases:
    for size, (ending, unit), active in itertools.product((4, 8), (("2", 1), ("2st64", 64)), MASKS):
        steps = (2, 0) if unit == 64 else (130, 1)
        places = [[size * (lane + step * unit) for lane in LANES] for step in steps]
        given = {"exec": active, "v2": [size * lane for lane in LANES]}
        suffix = f"offset0:{steps[0]} offset1:{steps[1]}"
        name = f"ds_read{ending}_b{8 * size}"
        expected = loaded(places[0], size, active)
        for n in range(size // 4):
            place = f"v{8 + size // 4 + n}"
            words = [background("memory")[at // 4 + n] for at in places[1]]
            expected[place] = in_lanes(active, words, background(place))
        code = SHARED.around(f"{name} {registers(8, 2 * size)}, v2 {suffix}")
        yield name, Trial(code, given, expected)
        name = f"ds_write{ending}_b{8 * size}"
        memory = stored(places[1], size, active, 6, stored(places[0], size, active))
        code = SHARED.around(f"{name} v2, {registers(4, size)}, {registers(6, size)} {suffix}")
        yield name, Trial(code, given, {"memory": WORDS.unpack(memory)})


def scalar_loads() -> Cases:
    words = background("memory")
    for count in (1, 2, 4, 8, 16):
        name = f"s_load_dwordx{count}".removesuffix("x1")
        target = registers(32, 4 * count, "s")
        # The two low bits of an address do not count.
        for offset, first in (("0", 0), ("0x7c0 glc", 496), ("s20", 9), ("m0", 3), ("s21", 9)):
            expected = {f"s{32 + n}": words[first + n] for n in range(count)}
            given = {"s20": 36, "s21": 39, "m0": 12, "exec": 0}
            yield name, Trial(f"{name} {target}, s[8:9], {offset}", given, expected)
    code = "s_add_u32 s48, s8, 64; s_addc_u32 s49, s9, 0; s_load_dword s20, s[48:49], -8"
    yield "s_load_dword", Trial(code, {}, {"s20": words[14]})
    code = "s_load_dword s20, s[8:9], s20 offset:8"
    yield "s_load_dword", Trial(code, {"s20": 16}, {"s20": words[6]})
    code = "s_mov_b64 s[20:21], s[8:9]; s_load_dwordx4 s[20:23], s[20:21], 0"
    yield "s_load_dwordx4", Trial(code, {}, {f"s{20 + n}": words[n] for n in range(4)})


def scalar_stores() -> Cases:
    for count in (1, 2, 4):
        name = f"s_store_dwordx{count}".removesuffix("x1")
        words = background("memory")
        words[9 : 9 + count] = [background(f"s{32 + n}")[0] for n in range(count)]
        for offset in ("36", "m0 glc"):
            code = f"{name} {registers(32, 4 * count, 's')}, s[8:9], {offset}; s_dcache_wb"
            yield name, Trial(code, {"m0": 36, "exec": 0}, {"memory": words})


def trials() -> Cases:
    yield from loads_and_stores()
    yield from regular_patterns()
    yield from unusual_operands()
    yield from pairs_in_group_memory()
    yield from scalar_loads()
    yield from scalar_stores()
