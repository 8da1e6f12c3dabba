#include "formats/elf/section_list.hpp"
#include "plugin/image/images.hpp"
#include "simulator/amdgpu/image.hpp"
#include "tests/fuzz/elf_builder.hpp"
#include "tests/fuzz/expect_limit.hpp"
#include "tests/fuzz/targets.hpp"

#include <unistd.h>

#include <fstream>

namespace gangway::fuzz {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

/// A file of this size may refer to 3 MiB, or 32 shares. Its other tables take a little of that,
/// and a reader that takes the table with the shared bytes as a whole has spent one share on it.
constexpr std::size_t file_bytes = 128 << 10;
constexpr std::size_t share = 96 << 10;
const std::string exceeded = "more than 16 times its size plus 1 MiB";

std::string with_copies_of_last_section(ElfBuilder file, std::size_t count) {
  file.sections.insert(file.sections.end(), count - 1, Elf64_Shdr(file.sections.back()));
  return file.image(file_bytes);
}

std::string refusal_of_program(ElfBuilder file, std::string_view symbol = "main") {
  link_program(file, symbol);
  return refusal_of(read_program(file.image(file_bytes)));
}

TEST(ReadBudget, IsSixteenTimesTheFileAndOneMebibyte) {
  formats::ReadBudget budget(100);
  EXPECT_TRUE(budget.take(1600));
  budget.reach(200);
  budget.reach(50);
  EXPECT_TRUE(budget.take(1600 + 1048576));
  EXPECT_FALSE(budget.take(1));
  EXPECT_FALSE(budget.take(-1));
}

TEST(ElfLimits, OnSymbolsThatShareAName) {
  const auto file = [](auto count) {
    return amd_code_object(std::string(share, 'k'), count).image(file_bytes);
  };
  expect_limit([&](auto count) { return refusal_of(read_elf(file(count))); }, 30, exceeded);
  EXPECT_TRUE(image::AmdCodeObject::at(file(31)));
  EXPECT_FALSE(image::AmdCodeObject::at(file(32)));
  EXPECT_THAT(refusal_of(read_elf(file(32))), HasSubstr("unknown device (its tables and names"));
}

TEST(ElfLimits, OnRelocationsThatShareATableOfSymbols) {
  ElfBuilder file = amd_code_object("k", share / 2 / sizeof(Elf64_Sym));
  file.add_section(".rela", "", {.sh_type = SHT_RELA, .sh_link = 4});
  const auto refusal = [&](std::size_t count) {
    const std::string bytes = with_copies_of_last_section(file, count);
    return refusal_of(simulator::amdgpu::CodeObject::parse(std::as_bytes(std::span(bytes))));
  };
  // Each has 48 KiB of symbols, and 8 KiB of their names.
  expect_limit(refusal, 53, exceeded);
}

TEST(ElfLimits, OnHeadersThatShareTheirTables) {
  const auto search = [](std::size_t count) {
    const ElfBuilder code = amd_code_object(std::string(share, 'k'));
    const std::string whole = code.image();
    std::string bytes;
    for (std::size_t left = count; left-- > 1;) {
      // Offsets count from each header, so each needs its own table of sections.
      ElfBuilder alias(EM_AMDGPU);
      alias.sections = code.sections;
      const std::size_t size = alias.image().size();
      for (Elf64_Shdr &section : alias.sections)
        section.sh_offset += left * size;
      bytes += alias.image();
    }
    bytes += whole;
    bytes.resize(file_bytes);
    image::Images images;
    images.search(bytes);
    return images.exceeded_budget ? exceeded : "";
  };
  expect_limit(search, 31, exceeded);
}

TEST(CubinLimits, OnSectionsThatShareTheirBytesOrTheirName) {
  for (const auto &[name, bytes] : {std::pair(".nv_debug_ptx_txt"s, std::string(share, ' ')),
                                    std::pair(".nv.constant0." + std::string(share, 'k'), ""s)}) {
    ElfBuilder file = cubin("");
    file.add_section(name, bytes);
    expect_limit(
        [&](auto count) { return refusal_of(read_elf(with_copies_of_last_section(file, count))); },
        bytes.empty() ? 30 : 31, exceeded);
  }
}

TEST(CubinLimits, OnSourceFilesThatShareAFolder) {
  const auto refusal = [](std::size_t count) {
    std::string names = std::string(share, 'd') + "\0\0"s;
    while (count-- > 0)
      names += "f\0\1\0\0"s;
    ElfBuilder file = cubin("");
    file.add_section(".nv_debug_line_sass", "");
    add_line_table(file, ".debug_line", names, "");
    return refusal_of(read_elf(file.image(file_bytes)));
  };
  expect_limit(refusal, 30, exceeded);
}

TEST(ProgramLimits, OnSegments) {
  const auto refusal = [](std::size_t count, std::size_t bytes) {
    ElfBuilder file(EM_X86_64);
    file.segments.assign(count, {.p_type = PT_LOAD, .p_filesz = bytes});
    return refusal_of_program(file);
  };
  // Every program here has two more.
  expect_limit([&](auto count) { return refusal(count - 2, 1); }, 256, "limit of 256 segments");
  expect_limit([&](auto count) { return refusal(count, share); }, 31, exceeded);
}

TEST(ProgramLimits, OnSectionsThatShareAName) {
  ElfBuilder file(EM_X86_64);
  file.add_section(std::string(share, 's'), "");
  link_program(file, "main");
  const auto refusal = [&](auto count) {
    return refusal_of(read_program(with_copies_of_last_section(file, count)));
  };
  expect_limit(refusal, 31, exceeded);

  const auto plugins_refusal = [&](auto count) {
    const std::string path = testing::TempDir() + "sections-" + std::to_string(getpid());
    std::ofstream(path, std::ios::binary) << with_copies_of_last_section(file, count);
    std::string reason = refusal_of(formats::elf::read_sections(path));
    unlink(path.c_str());
    return reason;
  };
  expect_limit(plugins_refusal, 32, exceeded);
}

TEST(ProgramLimits, OnNeededLibraries) {
  const auto refusal = [](std::size_t count, const std::string &name) {
    ElfBuilder file(EM_X86_64);
    link_program(file, name, count);
    return refusal_of(read_program(file.image(file_bytes)));
  };
  expect_limit([&](auto count) { return refusal(count, "a"); }, 16384, "limit of 16384 libraries");
  expect_limit([&](auto count) { return refusal(count, std::string(share, 'l')); }, 30, exceeded);
}

TEST(ProgramLimits, OnImages) {
  const std::string words_of_limit = "limit of 256 images";
  const auto copies = [](const std::string &image, std::size_t count) {
    ElfBuilder file(EM_X86_64);
    while (count-- > 0)
      file.append(image);
    return file;
  };
  const std::string gcc = "GOMP_offload_register_ver";
  expect_limit(
      [&](auto count) {
        return refusal_of_program(copies(in_container("x"), count), "__tgt_register_lib");
      },
      256, words_of_limit);
  expect_limit(
      [&](auto count) {
        return refusal_of_program(copies(amd_code_object("_init_array").image(), count), gcc);
      },
      256, words_of_limit);
}

TEST(ProgramLimits, OnDescriptorsAndTextsThatShareTheirPtx) {
  const auto refusal = [](std::size_t descriptors, std::size_t texts, std::size_t bytes) {
    std::string ptx = "// BEGIN PREAMBLE\n.version 6.0\n.target sm_30\n";
    ptx.resize(bytes);
    ElfBuilder file(EM_X86_64);
    file.append(std::string(4096, '\0'));
    const std::uint64_t text = file.append(ptx);
    const std::uint64_t table = file.end();
    for (std::size_t index = 0; index < texts; ++index)
      file.append(words({text, bytes}));
    while (descriptors-- > 0)
      file.append(words({table, texts}));
    return refusal_of_program(file, "GOMP_offload_register_ver");
  };
  expect_limit([&](auto count) { return refusal(count, 1, 64); }, 256, "limit of 256 images");
  expect_limit([&](auto count) { return refusal(1, count, share); }, 32, exceeded);
}

TEST(ProgramLimits, OnContainersThatOverlap) {
  const auto refusal = [](std::size_t count) {
    ElfBuilder file(EM_X86_64);
    while (count-- > 0)
      file.append("\x10\xff\x10\xad\1\0\0\0"s + words({share}));
    file.append(std::string(share, '\0'));
    return refusal_of_program(file, "__tgt_register_lib");
  };
  expect_limit(refusal, 32, exceeded);
}

} // namespace
} // namespace gangway::fuzz
