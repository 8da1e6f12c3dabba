#include "formats/elf/reader.hpp"
#include "formats/elf/section_list.hpp"
#include "tests/fuzz/elf_builder.hpp"

#include <gmock/gmock.h>

namespace gangway::formats::elf {
namespace {

using Flaw = Reader::Flaw;

struct RecordingReader : Reader {
  using Reader::Reader;
  void report(Flaw flaw, std::string_view) override { flaws.push_back(flaw); }
  std::vector<Flaw> flaws;
};

TEST(ElfReader, FindsSectionsAndSymbolsAtAnyAlignment) {
  const std::string bytes = "x" + fuzz::amd_code_object("k").image() + "more";
  RecordingReader file(part(bytes, 1));
  const std::vector<Symbol> symbols = file.defined_symbols();
  ASSERT_EQ(symbols.size(), 1U);
  EXPECT_EQ(symbols[0].name, "k.kd");
  EXPECT_NE(file.find_section(".text").sh_size, 0U);
  EXPECT_EQ(file.find_section(".tex").sh_type, SHT_NULL);
  EXPECT_THAT(file.flaws, testing::IsEmpty());
}

TEST(ElfReader, ReportsEachKindOfFlawAndGoesOn) {
  RecordingReader file("abc");
  EXPECT_EQ(file.bytes(1, -1), "bc");
  EXPECT_EQ(file.name("abc", 1), "bc");
  EXPECT_FALSE(file.take(-1));
  EXPECT_THAT(file.flaws,
              testing::ElementsAre(Flaw::cut_short, Flaw::bad_name, Flaw::beyond_budget));
  EXPECT_EQ(file.linked_to({.sh_link = 1}).sh_type, SHT_NULL);
  EXPECT_EQ(file.flaws.back(), Flaw::bad_link);
}

TEST(ElfReader, TakesLargeCountsFromTheFirstSection) {
  std::string bytes = fuzz::amd_code_object("k").image();
  auto header = read<Elf64_Ehdr>(bytes, 0);
  const Elf64_Shdr first{.sh_size = header.e_shnum, .sh_link = header.e_shstrndx};
  header.e_shnum = 0;
  header.e_shstrndx = SHN_XINDEX;
  bytes.replace(0, sizeof header, fuzz::bytes_of(std::vector{header}));
  bytes.replace(header.e_shoff, sizeof first, fuzz::bytes_of(std::vector{first}));
  EXPECT_NE(Reader(bytes).find_section(".text").sh_size, 0U);
}

TEST(ElfSectionList, IsReadFromDisk) {
  EXPECT_THAT(read_sections("/proc/self/exe").value(),
              testing::Contains(testing::Field(&Section::name, ".text")));
  EXPECT_EQ(read_sections("/dev/null").error(), "it is not an ELF file");
}

} // namespace
} // namespace gangway::formats::elf
