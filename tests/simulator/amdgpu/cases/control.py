"""Branches, calls and special operands: chapters 4 to 6 of the MI200 manual."""

import itertools

from cases.scalar import Cases
from harness.assembler import ONLY_GFX90A
from harness.device import group_aperture, private_aperture
from harness.operands import unsigned
from harness.real import F32, F64
from harness.trial import ALL_LANES, LANES, Trial, background

HIGH_HALF = 1 << 40


def branches() -> Cases:
    for scc, vcc, active in itertools.product((0, 1), (0, 1, HIGH_HALF), (0, 1, HIGH_HALF)):
        taken = {
            "s_branch": True,
            "s_cbranch_scc0": not scc,
            "s_cbranch_scc1": scc,
            "s_cbranch_vccz": not vcc,
            "s_cbranch_vccnz": vcc,
            "s_cbranch_execz": not active,
            "s_cbranch_execnz": active,
        }
        given = {"scc": scc, "vcc": vcc, "exec": active, "s20": 0}
        for name, is_taken in taken.items():
            forward = f"{name} 1f; s_mov_b32 s20, 0x12345; 1:"
            backward = f"s_branch 2f; 1: s_branch 3f; 2: {name} 1b; s_mov_b32 s20, 0x12345; 3:"
            for code in (forward, backward):
                yield name, Trial(code, given, {"s20": 0 if is_taken else 0x12345})
    # Long enough for the wave to be switched out.
    code = (
        "1: s_add_u32 s21, s21, s20; s_sub_u32 s20, s20, 1; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 1b"
    )
    yield "loop", Trial(code, {"s20": 50000, "s21": 0}, {"s20": 0, "s21": 25000 * 50001})
    code = "s_branch 1f; .fill 30000, 4, 0xffffffff; 1: s_mov_b32 s20, 1"
    yield "branch_over_data", Trial(code, {}, {"s20": 1})
    code = "s_mov_b32 s20, 0; 1: s_add_u32 s20, s20, 1; s_cmp_lt_u32 s20, 3; s_cbranch_scc1 1b"
    yield "branch_into_a_block", Trial(code, {}, {"s20": 3})
    # The literal reads as `s_mov_b32 s20, 7`.
    code = "s_mov_b32 s20, 0; s_mov_b32 s21, 0xbe940087; s_cmp_eq_u32 s20, 0; s_cbranch_scc1 -3"
    yield "branch_into_a_literal", Trial(code, {}, {"s20": 7, "s21": 0xBE940087})


def calls() -> Cases:
    def aim(label: str) -> str:
        return f"s_getpc_b64 s[48:49]; 9: s_add_u32 s48, s48, {label} - 9b; s_addc_u32 s49, s49, 0"

    # The next instruction is `s_nop 5`.
    code = "s_getpc_b64 s[48:49]; s_nop 5; s_load_dword s20, s[48:49], 0"
    yield "s_getpc_b64", Trial(code, {}, {"s20": 0xBF800005})
    code = f"{aim('1f')}; s_setpc_b64 s[48:49]; s_mov_b32 s20, 1; 1: s_mov_b32 s21, 2"
    yield "s_setpc_b64", Trial(code, {}, {"s21": 2})
    for name, call, link in (
        ("s_swappc_b64", f"{aim('1f')}; s_swappc_b64 s[50:51], s[48:49]", "s[50:51]"),
        ("s_swappc_b64", f"{aim('1f')}; s_swappc_b64 s[48:49], s[48:49]", "s[48:49]"),
        ("s_call_b64", "s_call_b64 s[50:51], 1f", "s[50:51]"),
    ):
        code = f"{call}; s_mul_i32 s20, s20, 3; s_branch 2f"
        code += f"; 1: s_mov_b32 s20, 5; s_setpc_b64 {link}; 2:"
        yield name, Trial(code, {}, {"s20": 15})


def without_effect() -> Cases:
    codes = ["s_nop 15", "v_nop", "s_sleep 1", "s_waitcnt vmcnt(0) lgkmcnt(0)", "s_setprio 3"]
    codes += ["s_dcache_wb", "s_dcache_wb_vol", "s_dcache_inv", "s_dcache_inv_vol", "s_icache_inv"]
    codes += ["buffer_wbinvl1", "buffer_wbinvl1_vol", "s_wakeup"]
    for code in codes:
        yield code.split()[0], Trial(f"{code}; s_mov_b32 s20, 1", {"scc": 1}, {"s20": 1})
    for code in ("buffer_wbl2", "buffer_invl2"):
        yield code, Trial(f"{code}; s_mov_b32 s20, 1", {"scc": 1}, {"s20": 1}, ONLY_GFX90A)


def clocks() -> Cases:
    for name in ("s_memtime", "s_memrealtime"):
        # It ends only once the clock has moved, and the difference has no borrow.
        code = f"""{name} s[48:49]
            1: {name} s[50:51]; s_waitcnt 0; s_cmp_eq_u64 s[48:49], s[50:51]; s_cbranch_scc1 1b
            s_sub_u32 s50, s50, s48; s_subb_u32 s51, s51, s49"""
        yield name, Trial(code, {"scc": 1}, {"scc": 0})


def constants() -> Cases:
    values = {
        str(number): (unsigned(number, 32), unsigned(number, 64)) for number in range(-16, 65)
    }
    values |= {
        str(x): (F32.of(x), F64.of(x)) for size in (0.5, 1.0, 2.0, 4.0) for x in (size, -size)
    }
    for text, (narrow, wide) in values.items():
        code = f"s_mov_b32 s20, {text}; s_mov_b64 s[22:23], {text}; v_mov_b32 v2, {text}"
        expected = {"s20": narrow, "s[22:23]": wide, "v2": [narrow] * 64, "v[4:5]": [wide] * 64}
        yield "inline_constants", Trial(f"{code}; v_lshlrev_b64 v[4:5], 0, {text}", {}, expected)
    # One over two pi.
    code = "v_mul_f32_e64 v2, 0.15915494, 1.0; v_mul_f64 v[4:5], 0.15915494309189532, 1.0"
    expected = {"v2": [0x3E22F983] * 64, "v[4:5]": [0x3FC45F306DC9C882] * 64}
    yield "inline_constants", Trial(code, {}, expected)


def special_registers() -> Cases:
    for scc, vcc, active in itertools.product((0, 1), (0, HIGH_HALF | 7), (0, HIGH_HALF | 9)):
        given = {"scc": scc, "vcc": vcc, "exec": active, "m0": 77}
        values = {"src_scc": scc, "src_vccz": int(not vcc), "src_execz": int(not active), "m0": 77}
        values |= {"vcc_lo": unsigned(vcc, 32), "vcc_hi": vcc >> 32}
        values |= {"exec_lo": unsigned(active, 32), "exec_hi": active >> 32}
        for text, value in values.items():
            lanes = [value if active >> n & 1 else old for n, old in enumerate(background("v2"))]
            code = f"s_mov_b32 s20, {text}; v_mov_b32 v2, {text}"
            yield "special_sources", Trial(code, given, {"s20": value, "v2": lanes})
    code = "s_mov_b32 vcc_hi, 1; s_mov_b32 exec_lo, 2; s_mov_b32 m0, 3; s_mov_b32 s20, src_vccz"
    expected = {"vcc": 1 << 32, "exec": ALL_LANES << 32 & ALL_LANES | 2, "m0": 3, "s20": 0}
    yield "special_targets", Trial(code, {"vcc": 0}, expected)
    code = "v_readlane_b32 vcc_hi, v12, 5; v_cmp_eq_u32_e64 exec, 3, v12"
    yield "special_targets", Trial(code, {"vcc": 0}, {"vcc": 5 << 32, "exec": 8})
    # One register pair gives the carry and takes the next, or gives a source and takes the mask.
    code = "v_addc_co_u32_e64 v2, s[20:21], -1, v12, s[20:21]"
    sums = [unsigned(lane - 1 + (lane == 1), 32) for lane in LANES]
    yield "mask_in_place", Trial(code, {"s[20:21]": 2}, {"v2": sums, "s[20:21]": ALL_LANES - 1})
    code = "v_cmp_gt_u32_e64 s[20:21], s20, v12"
    yield "mask_in_place", Trial(code, {"s20": 40}, {"s[20:21]": HIGH_HALF - 1})
    # gfx906 lets a pair start at an odd register, so a result may overlap half of a source.
    pairs = background("v[2:3]")
    code = "v_lshlrev_b64 v[3:4], 0, v[2:3]"
    yield "overlapping_pairs", Trial(code, {}, {"v[3:4]": pairs}, ["gfx906"])
    yield "overlapping_pairs", Trial(code.replace("3:4", "1:2"), {}, {"v[1:2]": pairs}, ["gfx906"])

    for name, base in (("shared", group_aperture()), ("private", private_aperture())):
        code = f"s_mov_b64 s[20:21], src_{name}_base"
        yield "apertures", Trial(code, {}, {"s[20:21]": base})
        # Older releases of Clang read the top 16 bits from a hardware register.
        code = f"s_getreg_b32 s20, hwreg(HW_REG_SH_MEM_BASES, {16 * (name == 'shared')}, 16)"
        yield "apertures", Trial(code, {}, {"s20": base >> 48})


def trials() -> Cases:
    for family in (branches, calls, without_effect, clocks, constants, special_registers):
        yield from family()
