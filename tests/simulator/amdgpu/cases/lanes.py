"""Moves between lanes and parts of registers: DPP, SDWA, indexing and the accumulators."""

import itertools
from collections.abc import Callable

from cases.scalar import Cases
from harness.assembler import ONLY_GFX90A
from harness.operands import U32, U64, signed, unsigned
from harness.real import F32
from harness.trial import ALL_LANES, LANES, Trial, background
from harness.vector_form import SOME_LANES, in_lanes, mask_of

FIRST, SECOND, OLD = background("v2"), background("v4"), background("v8")


def in_row(lane: int, offset: int) -> int | None:
    return lane + offset if 0 <= lane % 16 + offset < 16 else None


# The lane that each lane reads: table 83 of the MI200 manual.
SOURCES: dict[str, Callable[[int], int | None]] = {
    "quad_perm:[1,0,3,2]": lambda n: n ^ 1,
    "quad_perm:[3,3,0,2]": lambda n: n // 4 * 4 + (3, 3, 0, 2)[n % 4],
    "row_shl:1": lambda n: in_row(n, 1),
    "row_shl:15": lambda n: in_row(n, 15),
    "row_shr:1": lambda n: in_row(n, -1),
    "row_shr:8": lambda n: in_row(n, -8),
    "row_ror:3": lambda n: n // 16 * 16 + (n - 3) % 16,
    "wave_shl:1": lambda n: n + 1 if n < 63 else None,
    "wave_shr:1": lambda n: n - 1 if n > 0 else None,
    "wave_rol:1": lambda n: (n + 1) % 64,
    "wave_ror:1": lambda n: (n - 1) % 64,
    "row_mirror": lambda n: n ^ 15,
    "row_half_mirror": lambda n: n ^ 7,
    "row_bcast:15": lambda n: n // 16 * 16 - 1,
    "row_bcast:31": lambda n: 31,
}
# The manual does not say what the rows before a broadcast's source get.
OPEN_ROWS = {"row_bcast:15": 0b0001, "row_bcast:31": 0b0011}


def data_parallel() -> Cases:
    masks = [(0xF, 0xF), (0xA, 0xF), (0x7, 0xC)]
    for (control, source_of), (rows, banks), zero_fills, active in itertools.product(
        SOURCES.items(), masks, (False, True), (ALL_LANES, SOME_LANES, 1)
    ):
        rows &= ~OPEN_ROWS.get(control, 0)
        read, written = [], 0
        for lane in LANES:
            source = source_of(lane)
            exists = source is not None and source >= 0 and active >> source & 1
            read.append(FIRST[source or 0] if exists else 0)
            if (exists or zero_fills) and rows >> lane // 16 & banks >> lane // 4 % 4 & 1:
                written |= active & 1 << lane
        suffix = f"{control} row_mask:{rows} bank_mask:{banks}" + " bound_ctrl:1" * zero_fills
        name, given = f"dpp_{control.partition(':')[0]}", {"exec": active}
        yield name, Trial(f"v_mov_b32 v8, v2 {suffix}", given, {"v8": in_lanes(written, read, OLD)})
        differences = [unsigned(a - b, 32) for a, b in zip(read, FIRST, strict=True)]
        expected = {"v2": in_lanes(written, differences, FIRST)}
        yield name, Trial(f"v_sub_u32 v2, v2, v2 {suffix}", given, expected)

    expected = {"v8": [FIRST[lane // 16 * 16 + 5] for lane in LANES]}
    yield "dpp_row_newbcast", Trial("v_mov_b32 v8, v2 row_newbcast:5", {}, expected, ONLY_GFX90A)

    # GCC's sum of 64-bit numbers, which ends in the last lane.
    steps = ["row_shr:1 bound_ctrl:1", "row_shr:2 bound_ctrl:1", "row_shr:4 bank_mask:0xe"]
    steps += ["row_shr:8 bank_mask:0xc", "row_bcast:15 row_mask:0xa", "row_bcast:31 row_mask:0xc"]
    step = "v_add_co_u32 v16, vcc, v16, v16 {0}; v_addc_co_u32 v17, vcc, v17, v17, vcc {0}"
    code = f"""v_mov_b32 v16, v2; v_mov_b32 v17, v3; {";".join(map(step.format, steps))}
               v_readlane_b32 s20, v16, 63; v_readlane_b32 s21, v17, 63; s_mov_b64 vcc, 0"""
    total = unsigned(sum(background("v[2:3]")), 64)
    yield "dpp_sum", Trial(code, {}, {"s[20:21]": total, "vcc": 0})

    numbers = {"v2": [F32.of(n - 32) for n in LANES], "v4": [F32.of(-n) for n in LANES]}
    sums = {"v8": [F32.of(n - abs((n ^ 15) - 32)) for n in LANES]}
    yield "dpp_signs", Trial("v_add_f32_dpp v8, -|v2|, -v4 row_mirror", numbers, sums)


# Each part's offset and width.
PARTS = {f"BYTE_{n}": (8 * n, 8) for n in range(4)}
PARTS |= {"WORD_0": (0, 16), "WORD_1": (16, 16), "DWORD": (0, 32)}


def part_of(value: int, part: str, extends: bool = False) -> int:
    offset, width = PARTS[part]
    return unsigned((signed if extends else unsigned)(value >> offset, width), 32)


def sub_word() -> Cases:
    for part, extends in itertools.product(PARTS, (False, True)):
        first, second, scalar = (f"sext({r})" if extends else r for r in ("v2", "v4", "s20"))
        whole = "dst_sel:DWORD dst_unused:UNUSED_PRESERVE"
        parts = [part_of(value, part, extends) for value in FIRST]
        code = f"v_mov_b32_sdwa v8, {first} {whole} src0_sel:{part}"
        yield "sdwa_source", Trial(code, {}, {"v8": parts})
        yield "sdwa_source", Trial(code, {"exec": 1}, {"v8": in_lanes(1, parts, OLD)})
        code = f"v_mov_b32_sdwa v8, {scalar} {whole} src0_sel:{part}"
        yield (
            "sdwa_source",
            Trial(code, {"s20": 0x80F17F92}, {"v8": [part_of(0x80F17F92, part, extends)] * 64}),
        )
        pairs = [(a >> 16, part_of(b, part, extends)) for a, b in zip(FIRST, SECOND, strict=True)]
        selection = f"src0_sel:WORD_1 src1_sel:{part}"
        code = f"v_sub_u32_sdwa v8, v2, {second} {whole} {selection}"
        yield "sdwa_source", Trial(code, {}, {"v8": [unsigned(a - b, 32) for a, b in pairs]})
        code = f"v_cmp_gt_i32_sdwa s[20:21], v2, {second} {selection}"
        yield (
            "sdwa_source",
            Trial(code, {}, {"s[20:21]": mask_of([a > signed(b, 32) for a, b in pairs])}),
        )

    for part, (offset, width) in PARTS.items():
        kept = ~(unsigned(-1, width) << offset)
        fillings = {
            "PAD": [unsigned(value, width) << offset for value in FIRST],
            "SEXT": [unsigned(signed(value, width) << offset, 32) for value in FIRST],
        }
        fillings["PRESERVE"] = [a | b & kept for a, b in zip(fillings["PAD"], OLD, strict=True)]
        for (filling, values), active in itertools.product(fillings.items(), (SOME_LANES, 1)):
            code = (
                f"v_mov_b32_sdwa v8, v2 dst_sel:{part} dst_unused:UNUSED_{filling} src0_sel:DWORD"
            )
            yield (
                "sdwa_result",
                Trial(code, {"exec": active}, {"v8": in_lanes(active, values, OLD)}),
            )


def single_lanes() -> Cases:
    for lane, active in itertools.product((0, 1, 31, 32, 63), (ALL_LANES, 2, 0)):
        # Only six bits of a lane's number count.
        given = {"exec": active, "s22": lane + 192, "s24": 0xCAFEF00D, "m0": lane}
        for selector in (str(lane), "s22", "m0"):
            code = f"v_readlane_b32 s20, v2, {selector}"
            yield "v_readlane_b32", Trial(code, given, {"s20": FIRST[lane]})
        for operands, value in (
            (f"s24, {lane}", 0xCAFEF00D),
            ("s24, m0", 0xCAFEF00D),
            ("7, s22", 7),
        ):
            expected = {"v8": in_lanes(1 << lane, [value] * 64, OLD)}
            yield "v_writelane_b32", Trial(f"v_writelane_b32 v8, {operands}", given, expected)
    code = "v_mov_b32 v8, 5; v_writelane_b32 v8, 6, 9; v_add_u32 v9, v8, v8"
    fives = [5 + (lane == 9) for lane in LANES]
    yield "v_writelane_b32", Trial(code, {}, {"v8": fives, "v9": [2 * n for n in fives]})
    for active, lane in ((ALL_LANES, 0), (0, 0), (0x30, 4), (3 << 40, 40), (1 << 63, 63)):
        code = "v_readfirstlane_b32 s20, v2"
        yield "v_readfirstlane_b32", Trial(code, {"exec": active}, {"s20": FIRST[lane]})

    for (half, shift), active in itertools.product(
        (("lo", 0), ("hi", 32)), (ALL_LANES, SOME_LANES)
    ):
        name = f"v_mbcnt_{half}_u32_b32"
        for source, values in (("v2", FIRST), ("-1", [2**32 - 1] * 64)):
            counts = [unsigned(values[n] << shift, n).bit_count() + SECOND[n] for n in LANES]
            expected = {"v8": in_lanes(active, counts, OLD)}
            yield name, Trial(f"{name} v8, {source}, v4", {"exec": active}, expected)


def permutations() -> Cases:
    for offset, active in itertools.product((0, 12), (ALL_LANES, SOME_LANES, 1)):
        # The address is four times a lane's number. Its other bits do not count.
        given = {"exec": active, "v4": [address & 0xFFFF for address in SECOND]}
        sources = [(address + offset) // 4 % 64 for address in SECOND]
        fetched = [FIRST[source] if active >> source & 1 else 0 for source in sources]
        for target, old in (("v8", OLD), ("v2", FIRST)):
            code = f"ds_bpermute_b32 {target}, v4, v2 offset:{offset}"
            yield "ds_bpermute_b32", Trial(code, given, {target: in_lanes(active, fetched, old)})
        given = {"exec": active, "v4": [4 * (5 * lane + 1) for lane in LANES]}
        sent = {(5 * n + 1 + offset // 4) % 64: FIRST[n] for n in LANES if active >> n & 1}
        expected = {"v8": in_lanes(active, [sent.get(lane, 0) for lane in LANES], OLD)}
        yield "ds_permute_b32", Trial(f"ds_permute_b32 v8, v4, v2 offset:{offset}", given, expected)


def swizzles() -> Cases:
    # In a quad, or else by masks for and, or and xor within 32 lanes.
    patterns: dict[int, Callable[[int], int]] = {
        0x8000 | 0b10_00_11_11: lambda n: n // 4 * 4 + (3, 3, 0, 2)[n % 4],
        0x1F | 16 << 10: lambda n: n ^ 16,
        0x18 | 2 << 5: lambda n: n // 8 * 8 + 2,
        0x0D | 3 << 5 | 6 << 10: lambda n: (n & 0x2D | 3) ^ 6,
    }
    for (pattern, source), active in itertools.product(patterns.items(), (ALL_LANES, SOME_LANES)):
        fetched = [FIRST[source(n)] if active >> source(n) & 1 else 0 for n in LANES]
        expected = {"v2": in_lanes(active, fetched, FIRST)}
        yield (
            "ds_swizzle_b32",
            Trial(f"ds_swizzle_b32 v2, v2 offset:{pattern}", {"exec": active}, expected),
        )


def indexed_registers() -> Cases:
    for active in (ALL_LANES, SOME_LANES, 1):
        given = {"exec": active, "s20": 0x102, "m0": 0x12345678}
        swapped = {"v2": in_lanes(active, SECOND, FIRST), "v4": in_lanes(active, FIRST, SECOND)}
        yield "v_swap_b32", Trial("v_swap_b32 v2, v4", given, swapped)
        # M0 gets the index in its low byte, and the choice of operands in bits 12 to 15.
        for operand, bits, move in (
            ("SRC0", 1, "v8, v2"),
            ("DST", 8, "v6, v4"),
            ("SRC0,DST", 9, "v6, v2"),
        ):
            code = f"s_set_gpr_idx_on s20, gpr_idx({operand}); v_mov_b32 {move}; s_set_gpr_idx_off"
            expected = {"m0": 0x12340602 | bits << 12, "v8": in_lanes(active, SECOND, OLD)}
            yield "s_set_gpr_idx_on", Trial(code, given, expected)
            expected = {**expected, "v0": in_lanes(active, FIRST, background("v0"))}
            yield "s_set_gpr_idx_off", Trial(f"{code}; v_mov_b32 v0, v2", given, expected)
    for own, index in itertools.product((U32, U64), (0, 6)):
        low, high = own.place("s", 20), own.place("s", 30)
        far = own.place("s", 30 + index)
        name = f"s_movrels_b{own.width}"
        yield name, Trial(f"{name} {low}, {high}", {"m0": index}, {low: background(far)})
        name = f"s_movreld_b{own.width}"
        yield name, Trial(f"{name} {high}, {low}", {"m0": index}, {far: background(low)})


def accumulators() -> Cases:
    # a2 and v2 are different registers, and so are a16 and v16.
    fill = """s_mov_b64 s[48:49], exec; s_mov_b64 exec, -1; v_accvgpr_write_b32 a2, v4
              v_accvgpr_write_b32 a16, v8; v_mov_b32 v16, 0; s_mov_b64 exec, s[48:49]"""
    show = "s_mov_b64 exec, -1; v_accvgpr_read_b32 v8, a16; s_mov_b64 exec, s[48:49]"
    for active in (ALL_LANES, SOME_LANES, 1):
        for code, values in (
            ("v_accvgpr_read_b32 v8, a2", SECOND),
            (f"v_accvgpr_write_b32 a16, v2; {show}", FIRST),
            (f"v_accvgpr_write_b32 a16, -2.0; {show}", [F32.of(-2)] * 64),
            (f"v_accvgpr_mov_b32 a16, a2; {show}", SECOND),
        ):
            expected = {"v8": in_lanes(active, values, OLD)}
            yield code.split()[0], Trial(f"{fill}; {code}", {"exec": active}, expected, ONLY_GFX90A)


def trials() -> Cases:
    for family in (data_parallel, sub_word, single_lanes, permutations, swizzles):
        yield from family()
    yield from indexed_registers()
    yield from accumulators()
