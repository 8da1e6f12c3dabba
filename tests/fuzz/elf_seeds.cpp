#include "tests/fuzz/elf_builder.hpp"
#include "tests/fuzz/seeds.hpp"
#include "tests/hsa_harness/assembler.hpp"

#include <dwarf.h>

namespace gangway::fuzz {
namespace {

using namespace std::string_literals;

constexpr const char *amd_body = R"(
  .loc 1 12 0
  s_load_dwordx2 s[2:3], s[0:1], 0
  s_waitcnt lgkmcnt(0)
  v_lshlrev_b32 v1, 2, v0
  v_add_f32_e64 v2, -v0, |v1| clamp
  v_mov_b32_dpp v3, v2 row_shr:1
  v_add_u32_sdwa v4, v3, v2 dst_sel:WORD_0 src0_sel:BYTE_1
  v_cmp_lt_u32 vcc, 7, v4
  ds_add_u32 v1, v4 offset:8
  global_store_dword v1, v4, s[2:3]
  s_and_b64 exec, exec, vcc)";

constexpr const char *amd_data = R"(
.ident "GCC: (GNU) 15.2.0"
.data
.globl table
.type table,@object
table: .quad table + 8, hidden
hidden: .quad 1
.size table, 16
.bss
.zero 4096
.amdgpu_metadata
amdhsa.version: [1, 1]
amdhsa.printf: ["1:1:4:a text that is longer than thirty-one bytes"]
amdhsa.kernels:
  - { .name: kernel, .symbol: kernel.kd, .sgpr_count: 32, .vgpr_count: 16, .wavefront_size: 64,
      .kernarg_segment_size: 8, .kernarg_segment_align: 8, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .max_flat_workgroup_size: 1024,
      .args: [{ .size: 8, .offset: 0, .value_kind: global_buffer, .is_const: true }] }
.end_amdgpu_metadata
)";

ElfBuilder cubin_with_lines() {
  ElfBuilder file = cubin(".version 7.0\n.target sm_80\n.entry kernel() {\n\nret;\n}\n");
  add_line_table(file, ".nv_debug_line_sass", "\0.nv_debug_ptx_txt\0\0\0\0"s,
                 {DW_LNS_advance_line, 4, DW_LNS_advance_pc, 16, DW_LNS_copy, DW_LNS_const_add_pc,
                  DW_LNS_fixed_advance_pc, 16, 0, 0x30});
  add_line_table(file, ".debug_line", "/src\0\0solver.c\0\1\0\0"s,
                 {DW_LNS_set_file, 1, DW_LNS_set_column, 3, DW_LNS_advance_line, 11, DW_LNS_copy});
  return file;
}

template <class Change>
std::string spoilt(ElfBuilder file, Change change) {
  change(file);
  return file.image();
}

} // namespace

std::vector<Seed> elf_seeds() {
  namespace hsa = harness::hsa;
  const std::string source =
      ".file 1 \"/src/solver.c\"\n" + hsa::source_of({"kernel", amd_body, 8}) + amd_data;
  const ElfBuilder amd = amd_code_object("kernel");
  const ElfBuilder nvidia = cubin_with_lines();
  return {
      {"amd-assembled", "accepted: gfx90a, GCC 15, scalar registers 32, kernel+0x0",
       hsa::assemble(source)},
      {"amd-gfx906", "accepted: gfx906:xnack-, GCC 15", hsa::assemble(source, "gfx906:xnack-")},
      {"amd-small", "accepted: a block of 4 bytes", amd.image()},
      {"amd-in-container", "accepted: gfx90a", in_container(amd.image())},
      {"amd-cut-short", "refused: cut short", amd.image().substr(0, 300)},
      {"amd-huge-segment", "refused: no room",
       spoilt(amd, [](ElfBuilder &file) { file.segments[0].p_memsz = std::uint64_t{1} << 47; })},
      {"amd-code-far-apart", "refused: 16 times its size",
       spoilt(amd,
              [](ElfBuilder &file) {
                file.segments.push_back(file.segments[0]);
                file.segments[1].p_vaddr = 4 << 20;
              })},
      {"amd-lost-names", "refused: one that does not exist",
       spoilt(amd, [](ElfBuilder &file) { file.sections[4].sh_link = 99; })},
      {"cubin", "accepted: sm_80, texts 1, kernels 1, last source line /src/solver.c:12",
       nvidia.image()},
      {"cubin-in-container", "accepted: sm_80, texts 1", in_container(nvidia.image())},
      {"cubin-huge-text", "refused: the PTX lies beyond its end",
       spoilt(nvidia, [](ElfBuilder &file) { file.sections[2].sh_size = -1; })},
      {"cubin-lines-cut-short", "accepted: last source line none",
       spoilt(nvidia, [](ElfBuilder &file) { file.sections[6].sh_size = 30; })},
      {"bitcode", "refused: LLVM bitcode", in_container("BC\xc0\xde")},
      {"container-cut-short", "refused: unknown device", in_container(amd.image()).substr(0, 60)}};
}

} // namespace gangway::fuzz
