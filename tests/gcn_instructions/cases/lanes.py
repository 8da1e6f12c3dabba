"""Moves between lanes and parts of registers: DPP, SDWA, packed operands and the accumulators."""

import itertools
from collections.abc import Callable

from cases.floating import ordinary_rows
from cases.scalar import Cases, Rule
from harness.assembler import ONLY_GFX90A
from harness.operands import signed, unsigned
from harness.real import F32, add, fused, multiply, real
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


def packed() -> Cases:
    rules: dict[str, tuple[int, Rule]] = {"add": (2, add), "mul": (2, multiply), "fma": (3, fused)}
    rows = ordinary_rows(F32, 6)
    given = {f"v{2 + index}": [row[index] for row in rows] for index in range(6)}
    for operation, (count, rule) in rules.items():
        name = f"v_pk_{operation}_f32"
        sources = ", ".join(["v[2:3]", "v[4:5]", "v[6:7]"][:count])
        # Each of these has a bit for each source.
        for fields in ((0, 7, 0, 0), (7, 0, 0, 0), (1, 6, 2, 1), (2, 5, 5, 0), (4, 3, 0, 6)):
            bits = [[field >> n & 1 for n in range(count)] for field in fields]
            names = ("op_sel", "op_sel_hi", "neg_lo", "neg_hi")
            suffix = " ".join(f"{n}:{own}" for n, own in zip(names, bits, strict=True))
            low, high = (
                [
                    rule(
                        *(real(F32, row[2 * n + halves[n]] ^ signs[n] << 31) for n in range(count))
                    )
                    for row in rows
                ]
                for halves, signs in ((bits[0], bits[2]), (bits[1], bits[3]))
            )
            code = f"{name} v[8:9], {sources} {suffix}"
            yield name, Trial(code, given, {"v8": low, "v9": high}, ONLY_GFX90A)
            expected = {"v2": in_lanes(1, low, given["v2"]), "v3": in_lanes(1, high, given["v3"])}
            code = f"{name} v[2:3], {sources} {suffix}"
            yield name, Trial(code, {**given, "exec": 1}, expected, ONLY_GFX90A)
    scalars = {"s20": F32.of(3), "s21": F32.of(5)}
    doubled = {"v8": [F32.of(6)] * 64, "v9": [F32.of(10)] * 64}
    code = "v_pk_mul_f32 v[8:9], s[20:21], 2.0 op_sel_hi:[1,0]"
    yield "v_pk_mul_f32", Trial(code, scalars, doubled, ONLY_GFX90A)

    # The low half comes from the first source, and the high half from the second.
    for a, b in itertools.product((0, 1), repeat=2):
        code = f"v_pk_mov_b32 v[2:3], v[4:5], v[2:3] op_sel:[{a},{b}]"
        expected = {"v2": background(f"v{4 + a}"), "v3": background(f"v{2 + b}")}
        yield "v_pk_mov_b32", Trial(code, {}, expected, ONLY_GFX90A)
    for sources, low_word, high_word in (
        ("s[20:21], s[20:21] op_sel:[0,1]", 3, 5),
        ("-1, 2", 2**32 - 1, 2),
    ):
        expected = {"v8": [low_word] * 64, "v9": [high_word] * 64}
        code = f"v_pk_mov_b32 v[8:9], {sources}"
        yield "v_pk_mov_b32", Trial(code, {"s20": 3, "s21": 5}, expected, ONLY_GFX90A)


def trials() -> Cases:
    for family in (data_parallel, sub_word, single_lanes, permutations, accumulators, packed):
        yield from family()
