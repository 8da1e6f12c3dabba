"""The state in which a wave starts (LLVM's AMDGPUUsage), and how waves work together."""

import itertools
import math
from collections.abc import Iterator

from harness.assembler import ONLY_GFX90A, PROCESSORS
from harness.kernel import DISPATCH_ID, FIND_BLOCK, PACKET_WORD, QUEUE_WORD, Kernel
from harness.real import F32, F64

JUNK = 0xF7F7F7F7
EVERY_GROUP_NUMBER = {"system_sgpr_workgroup_id_y": 1, "system_sgpr_workgroup_id_z": 1}


def store(*sources: str) -> str:
    """Stores the values one after another, from the byte offset in v20."""
    step = "v_mov_b32 v21, {}; global_store_dword v20, v21, s[20:21] offset:{}"
    return ";".join(step.format(source, 4 * index) for index, source in enumerate(sources))


def scalar_registers() -> Iterator[Kernel]:
    names = ["private_segment_buffer", "dispatch_ptr", "queue_ptr", "dispatch_id"]
    descriptor = {f"user_sgpr_{name}": 1 for name in (*names, "flat_scratch_init")}
    descriptor |= {"user_sgpr_private_segment_size": 1, "private_segment_fixed_size": 48}
    code = f"""s_load_dwordx2 s[20:21], s[8:9], 0; s_load_dword s22, s[4:5], 0
        s_load_dword s23, s[6:7], 0; s_waitcnt 0; s_mul_i32 s24, s15, 24; v_mov_b32 v20, s24
        {store("s22", "s23", "s10", "s11", "s14", "s15")}; s_endpgm"""
    record = [PACKET_WORD, QUEUE_WORD, DISPATCH_ID % 2**32, DISPATCH_ID >> 32, 48]
    expected = [*record, 0, *record, 1]
    yield Kernel(
        "user_registers", code, expected, (128, 1, 1), descriptor=descriptor, private_bytes=48
    )

    # As GCC 14 has them. Those that are not asked for take no room.
    descriptor = {"user_sgpr_dispatch_ptr": 1, "user_sgpr_queue_ptr": 1}
    descriptor |= {"system_sgpr_workgroup_id_x": 0, "system_sgpr_workgroup_id_z": 1}
    code = f"""s_load_dwordx2 s[20:21], s[4:5], 0; s_load_dword s22, s[2:3], 0; s_waitcnt 0
        v_lshlrev_b32_e64 v20, 3, s6; {store("s22", "s6")}; s_endpgm"""
    expected = [QUEUE_WORD, 0, QUEUE_WORD, 1, QUEUE_WORD, 2]
    yield Kernel("registers_close_up", code, expected, (64, 1, 3), descriptor=descriptor)


def group_information() -> Kernel:
    """Bit 31 marks the first wave, and the low bits count the waves."""
    code = f"{FIND_BLOCK}; v_lshrrev_b32 v20, 6, v0; v_lshlrev_b32 v20, 2, v20; {store('s3')}"
    size, descriptor = (130, 1, 1), {"system_sgpr_workgroup_info": 1}
    return Kernel(
        "group_information", f"{code}; s_endpgm", [1 << 31 | 3, 3, 3], size, size, descriptor
    )


def numbering(
    name: str, grid: tuple[int, int, int], size: tuple[int, int, int]
) -> Iterator[Kernel]:
    """Each work-item adds its lane's number and 1 to its own word. Lanes run along x first."""
    expected = [0] * math.prod(grid)
    for place in itertools.product(*map(range, grid)):
        x, y, z = (at % length for at, length in zip(place, size, strict=True))
        # A group at the end of the grid may be smaller.
        wide, high = (min(size[n], grid[n] - place[n] // size[n] * size[n]) for n in (0, 1))
        expected[(place[2] * grid[1] + place[1]) * grid[0] + place[0]] = (
            (z * high + y) * wide + x
        ) % 64 + 1
    in_grid = (f"s_mul_i32 s22, s{2 + n}, {size[n]}; v_add_u32 v{n}, s22, v{n}" for n in range(3))
    code = f"""{FIND_BLOCK}; {";".join(in_grid)}
        v_mul_u32_u24 v2, {grid[1]}, v2; v_add_u32 v2, v2, v1
        v_mul_u32_u24 v2, {grid[0]}, v2; v_add_u32 v2, v2, v0; v_lshlrev_b32 v2, 2, v2
        v_mbcnt_lo_u32_b32 v3, -1, 1; v_mbcnt_hi_u32_b32 v3, -1, v3
        global_atomic_add v2, v3, s[20:21]; s_endpgm"""
    descriptor = EVERY_GROUP_NUMBER | {"system_vgpr_workitem_id": 2}
    unpack = "v_bfe_u32 v1, v0, 10, 10; v_lshrrev_b32 v2, 20, v0; v_and_b32 v0, 1023, v0;"
    for processor in PROCESSORS:
        own = unpack + code if processor in ONLY_GFX90A else code
        yield Kernel(
            f"{name}_{processor}", own, expected, grid, size, descriptor, processors=[processor]
        )


def cooperation() -> Iterator[Kernel]:
    wave = f"{FIND_BLOCK}; v_readfirstlane_b32 s22, v0; s_lshr_b32 s22, s22, 6"
    # Early waves take longest, so that they come last however the waves take turns.
    delay = (
        "s_sub_u32 s23, 16, s22; s_mulk_i32 s23, 2000; 1: s_sub_u32 s23, s23, 1; s_cbranch_scc0 1b"
    )
    swap = """v_lshlrev_b32 v20, 2, v0; v_xor_b32 v22, 0xffc, v20; v_add_u32 v1, 1, v1
        ds_write_b32 v20, v1; s_waitcnt 0; s_barrier; ds_read_b32 v1, v22; s_waitcnt 0; s_barrier"""
    code = f"""{wave}; v_lshl_add_u32 v1, s2, 10, v0; {delay}; {swap}; {swap}; {delay}; {swap}
        v_lshl_add_u32 v20, s2, 12, v20; {store("v1")}; s_endpgm"""
    expected = [(item ^ 1023) + 3 for item in range(3072)]
    yield Kernel("s_barrier", code, expected, (3072, 1, 1), (1024, 1, 1), group_bytes=4096)

    # The first wave ends while the others wait, and the last before they come.
    code = f"""{wave}; s_cmp_eq_u32 s22, 3; s_cbranch_scc1 2f
        s_cmp_lg_u32 s22, 0; s_cbranch_scc1 3f; {delay}; 2: s_endpgm
        3: s_barrier; s_barrier; v_lshlrev_b32_e64 v20, 2, s22; {store("7")}; s_endpgm"""
    yield Kernel("barrier_without_ended_waves", code, [0, 7, 7], (256, 1, 1), (256, 1, 1))
    code = f"{FIND_BLOCK}; v_mov_b32 v20, 0; {store('1')}; s_endpgm; {store('2')}; s_trap 2"
    yield Kernel("s_endpgm", code, [1])

    def in_turn(turn: str, rest: str) -> str:
        """Waits until the first word is the turn, and adds 1 to it."""
        return f"""s_mov_b64 exec, 1; v_mov_b32 v20, 0
            1: {rest}; global_load_dword v1, v20, s[20:21] glc; s_waitcnt 0
            v_cmp_ne_u32 vcc, {turn}, v1; s_cbranch_vccnz 1b
            v_add_u32 v1, 1, v1; {store("v1")}; s_endpgm"""

    for name, rest in (("spinning", "s_nop 0"), ("sleeping", "s_sleep 1")):
        code = f"{wave}; s_sub_u32 s22, 15, s22; {in_turn('s22', rest)}"
        yield Kernel(f"{name}_waves_take_turns", code, [16], (1024, 1, 1), (1024, 1, 1))
    code = f"{FIND_BLOCK}; s_sub_u32 s22, 3, s2; {in_turn('s22', 's_nop 0')}"
    yield Kernel("resident_groups_take_turns", code, [4], (256, 1, 1), resident_groups=4)
    code = f"{FIND_BLOCK}; {in_turn('s2', 's_nop 0')}"
    yield Kernel("groups_start_in_order", code, [40], (40 * 64, 1, 1))


def own_memory() -> Iterator[Kernel]:
    # A group that follows another in the same place must not see what that one left.
    code = f"""{FIND_BLOCK}; v_mov_b32 v1, 0xfffc; ds_read_b32 v2, v1; s_waitcnt 0
        ds_write_b32 v1, v1; v_lshlrev_b32_e64 v20, 2, s2; {store("v2")}; s_endpgm"""
    yield Kernel("new_group_memory_is_junk", code, [JUNK] * 5, (320, 1, 1), group_bytes=65536)

    descriptor = {"user_sgpr_private_segment_buffer": 1, "private_segment_fixed_size": 16}
    descriptor |= {"system_sgpr_private_segment_wavefront_offset": 1}
    start = "s_load_dwordx2 s[20:21], s[4:5], 0; s_waitcnt 0; v_lshl_add_u32 v1, s6, 8, v0"
    end = f"s_waitcnt 0; v_lshlrev_b32 v20, 2, v1; {store('v2')}; s_endpgm"
    # As Clang has it.
    swizzled = """s_add_u32 s0, s0, s7; s_addc_u32 s1, s1, 0
        buffer_store_dword v1, off, s[0:3], 0 offset:12; s_barrier
        buffer_load_dword v2, off, s[0:3], 0 offset:12"""
    # GCC 12 takes the wave's whole share as one stack, and reaches it by its global address.
    linear = """s_and_b32 s1, s1, 0xffff; s_add_u32 s0, s0, s7; s_addc_u32 s1, s1, 0
        v_and_b32 v3, 63, v0; v_lshlrev_b32 v3, 4, v3
        global_store_dword v3, v1, s[0:1] offset:12; s_barrier
        global_load_dword v2, v3, s[0:1] offset:12"""
    for name, middle in (("scratch_of_each_item", swizzled), ("scratch_of_each_wave", linear)):
        code = f"{start}; {middle}; {end}"
        yield Kernel(
            name, code, range(1280), (1280, 1, 1), (256, 1, 1), descriptor, private_bytes=16
        )


def modes() -> Iterator[Kernel]:
    start = f"{FIND_BLOCK}; v_mov_b32 v20, 0"
    tiny = f"v_mov_b32 v1, {F32.smallest_normal}; v_mul_f32 v2, 0.5, v1; v_mov_b32 v3, 1"
    code = f"""{start}; {tiny}; v_add_f32 v3, v3, v1; v_mov_b32 v4, 1; v_mov_b32 v5, 0
        v_add_f64 v[4:5], v[4:5], v[4:5]; {store("v2", "v3", "v4")}; s_endpgm"""
    expected = [F32.smallest_normal // 2, F32.smallest_normal + 1, 2]
    yield Kernel("subnormal_numbers_are_kept", code, expected)
    flushing = {"float_denorm_mode_32": 0}
    yield Kernel("single_precision_flushes", code, [0, F32.smallest_normal, 2], descriptor=flushing)
    code = f"""{start}; v_mov_b32 v1, 1; v_add_f32 v2, 1.0, v1; v_add_f64 v[4:5], 1.0, 1
        {store("v2", "v4", "v5")}; s_endpgm"""
    upwards = {"float_round_mode_32": 1}
    yield Kernel(
        "single_precision_rounds_up", code, [F32.of(1) + 1, 0, F64.of(1) >> 32], descriptor=upwards
    )


def kernels() -> Iterator[Kernel]:
    yield from scalar_registers()
    yield group_information()
    yield from numbering("numbers_in_three_dimensions", (10, 9, 14), (5, 3, 7))
    yield from numbering("numbers_in_partial_groups", (23, 7, 5), (16, 5, 2))
    yield from numbering("numbers_as_gcc_launches", (2, 64, 16), (1, 64, 16))
    yield from numbering("numbers_of_one_item", (1, 1, 1), (1, 1, 1))
    yield from cooperation()
    yield from own_memory()
    yield from modes()
