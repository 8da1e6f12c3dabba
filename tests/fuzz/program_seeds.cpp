#include "tests/fuzz/elf_builder.hpp"
#include "tests/fuzz/seeds.hpp"

namespace gangway::fuzz {
namespace {

using namespace std::string_literals;

const std::string ptx = "// BEGIN PREAMBLE\n.version 6.0\n.target sm_30\n\0"s;

/// As mkoffload lays an image out, with its pointers in their places or only in relocations.
ElfBuilder gcc_program(bool is_for_amd, bool is_relocated) {
  ElfBuilder file(EM_X86_64);
  file.header.e_type = is_relocated ? ET_DYN : ET_EXEC;
  std::vector<Elf64_Rela> relocations;
  const auto pointer = [&](std::uint64_t target) {
    if (is_relocated)
      relocations.push_back({file.end(), R_X86_64_RELATIVE, static_cast<Elf64_Sxword>(target)});
    return file.append(words({is_relocated ? 0 : target}));
  };
  file.add_section(".gnu.offload_funcs", words({1}));
  const std::string code = is_for_amd ? amd_code_object("_init_array").image() : ptx;
  const std::uint64_t start = file.append(code);
  const std::uint64_t record = file.end();
  if (is_for_amd)
    file.append(words({code.size()}));
  pointer(start);
  if (!is_for_amd)
    file.append(words({code.size()}));
  constexpr std::uint64_t target_used = 0x200;
  file.append(words({target_used}));
  pointer(record);
  file.append(is_for_amd ? words({5}) : words({1, 0, 0, 0, 3}));
  file.append(is_for_amd ? "\xba\x08\0\0\0\xbf\3\0\2\0"s : "\xba\5\0\0\0\xbf\1\0\3\0"s);
  file.append("GOACC_parallel");
  link_program(file, "GOMP_offload_register_ver", 1, relocations);
  return file;
}

std::string clang_program(const std::string &image, const std::string &entries) {
  ElfBuilder file(EM_X86_64);
  const std::string container = in_container(image);
  const std::uint64_t start = file.append(container);
  const std::uint64_t table = file.append(entries);
  file.append(words({start, start + container.size(), table, table + entries.size()}));
  link_program(file, "__tgt_register_lib", 2);
  return file.image();
}

} // namespace

std::vector<Seed> program_seeds() {
  const std::string nvptx = "accepted: GCC: texts 1, AMD files 0, kernels 3, layout 3";
  const std::string gcn = "accepted: GCC: texts 0, AMD files 1, kernels 3, layout 2";
  const std::string short_entries = words({1, 1, 0, 0, 2, 1, 8, 0, 0, 1, 0, 0x800000010});
  const std::string long_entry = words({0, 0x10001, 1, 1, 0, 0, 0});
  ElfBuilder lost_names = gcc_program(false, false);
  lost_names.header.e_shstrndx = 9;
  ElfBuilder lost_segment = gcc_program(false, false);
  lost_segment.segments.back().p_offset = -8;
  return {{"gcc-nvptx", nvptx, gcc_program(false, false).image()},
          {"gcc-nvptx-relocated", nvptx, gcc_program(false, true).image()},
          {"gcc-gcn", gcn, gcc_program(true, false).image()},
          {"gcc-gcn-relocated", gcn, gcc_program(true, true).image()},
          {"clang-19", "accepted: images 1, entries 2",
           clang_program(cubin(".version 7.0").image(), short_entries)},
          {"clang-21", "accepted: images 1, entries 1",
           clang_program(".target sm_80\n.visible .entry kernel()\n", long_entry)},
          {"lost-names", "refused: section headers are damaged", lost_names.image()},
          {"lost-segment", "refused: cut short", lost_segment.image()},
          {"device-code", "refused: another kind of processor", cubin("").image()},
          {"script", "refused: it is a script", "#!/bin/sh\n"}};
}

} // namespace gangway::fuzz
