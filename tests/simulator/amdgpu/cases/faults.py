"""Kernels that must end in a fault, with a report that names the cause."""

from collections.abc import Iterator
from typing import Any

from cases.launches import store
from harness.kernel import BLOCK_WORDS, FIND_BLOCK, Kernel

END = 4 * BLOCK_WORDS
WITH_SCRATCH = {
    "user_sgpr_private_segment_buffer": 1,
    "system_sgpr_private_segment_wavefront_offset": 1,
    "private_segment_fixed_size": 16,
}


def faulty(name: str, code: str, fault: str, *report: str, **more: Any) -> Kernel:
    """What comes before the fault has its effect, and what comes after has none."""
    find = FIND_BLOCK.replace("0:1", "4:5") if more.get("private_bytes") else FIND_BLOCK
    code = f"{find}; v_mov_b32 v20, 0; {store('1')}; {code}; {store('2')}; s_endpgm"
    return Kernel(name, code, [1], fault=fault, report=report, **more)


def flat(high: str, low: int) -> str:
    return f"s_mov_b64 s[22:23], {high}; v_mov_b32 v2, {low}; v_mov_b32 v3, s23"


def bad_addresses() -> Iterator[Kernel]:
    bad, past = "illegal_address", f"v_mov_b32 v2, {END}"
    for name, code, report in (
        ("load", "global_load_dword v1, v2, s[20:21]", "read of 4 bytes"),
        ("store", "global_store_byte v2, v1, s[20:21]", "write of 1 byte"),
        ("atomic", "global_atomic_add_x2 v2, v[4:5], s[20:21]", "8 bytes"),
        ("scalar_load", f"s_load_dwordx2 s[22:23], s[20:21], {END}", "read of"),
    ):
        where = f"at offset {END} of a device allocation"
        yield faulty(
            f"{name}_past_the_end", f"{past}; {code}", bad, report, where, fault_offset=END
        )
    code = "global_load_dword v1, v20, s[20:21] offset:-4"
    yield faulty("load_before_the_start", code, bad, "4 bytes before", fault_offset=-4)
    code = f"v_mov_b32 v2, {END - 2}; global_store_dword v2, v1, s[20:21]"
    yield faulty("store_across_the_end", code, bad, "write of 4 bytes")
    code = f"v_lshl_add_u32 v2, v0, 2, v20; v_add_u32 v2, {END - 4 * 63}, v2"
    code += "; global_load_dword v1, v2, s[20:21]"
    yield faulty("last_lane_past_the_end", code, bad, "63", fault_offset=END)
    # The first turn of the loop is within the block.
    code = f"v_lshlrev_b32 v2, 2, v0; v_add_u32 v2, {END - 256}, v2"
    code += "; 1: global_load_dword v1, v2, s[20:21]; v_add_u32 v2, 4, v2; s_branch 1b"
    yield faulty("loop_past_the_end", code, bad, "lane 63", fault_offset=END)
    yield faulty("null_pointer", f"{flat('0', 8)}; flat_load_dword v1, v[2:3]", bad, "null pointer")
    yield faulty("unset_pointer", "flat_load_dword v1, v[8:9]", bad, "uninitialised")
    code = "global_atomic_add v20, v1, s[20:21] offset:6"
    yield faulty("misaligned_atomic", code, "misaligned_address")

    shared = flat("src_shared_base", 256)
    for name, code in (
        ("read", "v_mov_b32 v2, 256; ds_read_b32 v1, v2"),
        ("write", "v_mov_b32 v2, 248; ds_write2_b32 v2, v1, v1 offset1:2"),
        ("flat_load", f"{shared}; flat_load_dword v1, v[2:3]"),
    ):
        yield faulty(f"{name}_past_group_memory", code, bad, "256", group_bytes=256)
    code = f"{flat('src_shared_base', 0)}; global_load_dword v1, v[2:3], off"
    yield faulty("global_load_from_group_memory", code, "wrong_address_space", group_bytes=256)
    code = "s_add_u32 s0, s0, s7; s_addc_u32 s1, s1, 0"
    code += "; buffer_store_dword v1, off, s[0:3], 0 offset:4000"
    yield faulty(
        "store_past_scratch", code, "stack_overflow", descriptor=WITH_SCRATCH, private_bytes=16
    )
    # GCC 12 reaches a wave's scratch memory by its global address.
    code = "s_and_b32 s1, s1, 0xffff; s_add_u32 s0, s0, s7; s_addc_u32 s1, s1, 0"
    code += "; global_store_dword v20, v1, s[0:1] offset:1024"
    yield faulty(
        "store_past_the_stack",
        code,
        "stack_overflow",
        "-mstack-size",
        descriptor=WITH_SCRATCH,
        private_bytes=16,
    )
    code = f"{flat('src_private_base', 0)}; flat_load_dword v1, v[2:3]"
    yield faulty("scratch_that_was_not_asked_for", code, "stack_overflow")


def bad_code() -> Iterator[Kernel]:
    yield faulty("s_trap", "s_trap 2", "trap", "s_trap 2")
    yield faulty("trap_without_lanes", "s_mov_b64 exec, 0; s_trap 1", "trap", "s_trap 1")
    code = "s_mov_b32 s24, 100000; 1: s_sub_u32 s24, s24, 1; s_cbranch_scc1 2f"
    code += "; s_call_b64 s[22:23], 1b; 2: s_trap 2"
    yield faulty("trap_in_deep_recursion", code, "trap", "called from", "...")
    bad = "bad_function_pointer"
    yield faulty("call_of_null", "s_mov_b64 s[22:23], 0; s_swappc_b64 s[24:25], s[22:23]", bad)
    yield faulty("jump_into_data", "s_setpc_b64 s[20:21]", bad)
    code = "s_getpc_b64 s[22:23]; s_add_u32 s22, s22, 10; s_setpc_b64 s[22:23]"
    yield faulty("jump_between_words", code, bad)

    bad = "illegal_instruction"
    for name, code in (
        ("vector", "v_mov_b32 v200, 0"),
        ("accumulator", "v_accvgpr_write_b32 a200, 0"),
    ):
        register = code.split()[1]
        yield Kernel(
            f"undeclared_{name}_register",
            f"{code}; s_endpgm",
            fault=bad,
            report=[register],
            processors=["gfx90a"],
        )
    yield faulty("no_instruction", ".long 0xffffffff", bad, "ffffffff")
    # v_add_u32_sdwa v1, v2, v3, with a reserved value in each selector in turn.
    for first, value in ((8, 7), (11, 3), (16, 7), (24, 7)):
        code = f".long 0x680206f9, {0x06060602 | value << first}"
        yield faulty(f"reserved_selector_at_bit_{first}", code, bad, "680206f9")
    for code in (
        "v_cubeid_f32 v1, v2, v3, v4",
        "image_load v[4:7], v[2:3], s[8:15] dmask:0xf unorm",
        "v_add_i16 v1, v2, v3 op_sel:[1,0,1]",
        "buffer_load_dword v1, v2, s[4:7], 0 idxen",
        "s_getreg_b32 s22, hwreg(HW_REG_TRAPSTS)",
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 12, 1), 1",
        "ds_swizzle_b32 v1, v2 offset:0xe000",
        "s_sendmsg sendmsg(MSG_INTERRUPT)",
        "ds_add_u32 v2, v3 offset:4 gds",
    ):
        mnemonic = code.split()[0]
        yield faulty(f"lacking_{mnemonic}", code, bad, mnemonic, processors=["gfx906"])
    code = "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]"
    yield faulty("lacking_matrix_instruction", code, bad, code.split()[0], processors=["gfx90a"])
    code = "s_mov_b64 s[4:5], s[20:21]; s_mov_b64 s[6:7], 64; buffer_load_dword v1, off, s[4:7], 0"
    yield faulty("lacking_linear_buffers", code, bad, "buffers")
    yield faulty(
        "index_beyond_the_registers", "s_mov_b32 m0, 99; s_movrels_b32 s22, s30", bad, "99"
    )
    code = "s_set_gpr_idx_on 1, gpr_idx(SRC0); v_add_u32 v1, v2, v3; s_set_gpr_idx_off"
    yield faulty("lacking_indexed_arithmetic", code, bad, "v_add_u32")
    # v_accvgpr_read_b32 v2, a0
    code = ".long 0xd3d84002, 0x18000100"
    yield faulty("instruction_of_another_processor", code, bad, processors=["gfx906"])
    code = f"{FIND_BLOCK}; v_mov_b32 v20, 0; s_cmp_eq_u32 0, 0; s_cbranch_scc1 1f"
    code += f"; v_cubeid_f32 v1, v2, v3, v4; .long -1; 1: {store('1')}; s_endpgm"
    yield Kernel("bad_code_that_is_not_reached", code, [1])


def stuck_kernels() -> Iterator[Kernel]:
    wait = "1: {}; global_load_dword v1, v20, s[20:21] offset:4; s_waitcnt 0"
    wait += "; v_cmp_eq_u32 vcc, 0, v1; s_cbranch_vccnz 1b"
    yield faulty("empty_loop", "1: s_branch 1b", "stuck")
    yield faulty("spinning_for_ever", wait.format("s_nop 0"), "stuck")
    yield faulty("sleeping_for_ever", wait.format("s_sleep 1"), "stuck")
    code = f"v_cmp_eq_u32 vcc, 0, v0; s_cbranch_vccz 2f; {wait.format('s_nop 0')}; 2: s_barrier"
    yield faulty(
        "barrier_behind_a_spin", code, "stuck", "barrier", grid=(128, 1, 1), workgroup=(128, 1, 1)
    )


def kernels() -> Iterator[Kernel]:
    yield from bad_addresses()
    yield from bad_code()
    yield from stuck_kernels()
