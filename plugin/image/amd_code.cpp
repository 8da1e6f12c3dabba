#include "plugin/image/amd_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace gangway::image {
namespace {

using Mode = AmdTarget::Mode;

/// The processor's name, by the low byte of the ELF header's flags.
std::string processor_name(unsigned code) {
  // clang-format off
  constexpr std::pair<unsigned, const char *> names[] = {
      {0x2a, "803"}, {0x2c, "900"}, {0x2d, "902"}, {0x2e, "904"}, {0x2f, "906"}, {0x30, "908"},
      {0x31, "909"}, {0x32, "90c"}, {0x3f, "90a"}, {0x40, "940"}, {0x4b, "941"}, {0x4c, "942"},
      {0x4f, "950"}, {0x33, "1010"}, {0x34, "1011"}, {0x35, "1012"}, {0x42, "1013"}, {0x36, "1030"},
      {0x37, "1031"}, {0x38, "1032"}, {0x39, "1033"}, {0x3e, "1034"}, {0x3d, "1035"},
      {0x45, "1036"}, {0x41, "1100"}, {0x46, "1101"}, {0x47, "1102"}, {0x44, "1103"},
      {0x43, "1150"}, {0x4a, "1151"}, {0x55, "1152"}, {0x58, "1153"}, {0x48, "1200"},
      {0x4e, "1201"}, {0x51, "9-generic"}, {0x5f, "9-4-generic"}, {0x52, "10-1-generic"},
      {0x53, "10-3-generic"}, {0x54, "11-generic"}, {0x59, "12-generic"}, {0x57, "1154"},
      {0x5d, "1170"}, {0x5e, "1171"}, {0x5c, "1172"}, {0x49, "1250"}, {0x5a, "1251"},
      {0x50, "1310"}, {0x62, "11-7-generic"}, {0x5b, "12-5-generic"}, {0x63, "13-generic"}};
  // clang-format on
  for (const auto &[number, name] : names)
    if (number == code)
      return fmt::format("gfx{}", name);
  return fmt::format("the unknown processor {:#x}", code);
}

Mode mode_in(std::string_view name, std::string_view feature) {
  if (name.contains(fmt::format(":{}+", feature)))
    return Mode::on;
  return name.contains(fmt::format(":{}-", feature)) ? Mode::off : Mode::any;
}

/// Version 3 of the format can't tell "off" from "the processor has no such thing".
bool suits(Mode code, Mode gpu) {
  return code == Mode::any || (code == Mode::on) == (gpu == Mode::on);
}

} // namespace

AmdTarget AmdTarget::parse(std::string_view name) {
  name = formats::part(name, name.find("gfx"));
  return {std::string(name.substr(0, name.find(':'))), mode_in(name, "xnack"),
          mode_in(name, "sramecc")};
}

std::optional<AmdTarget> AmdTarget::of_file(std::string_view bytes) {
  const auto header = formats::read<Elf64_Ehdr>(bytes, 0);
  if (!bytes.starts_with(ELFMAG) || header.e_machine != EM_AMDGPU)
    return std::nullopt;
  const unsigned flags = header.e_flags;
  // Version 3 has a bit for each feature, and later ones have two: absent, any, off and on.
  const bool is_version_3 = header.e_ident[EI_ABIVERSION] <= 1;
  constexpr Mode modes[] = {Mode::any, Mode::any, Mode::off, Mode::on};
  return AmdTarget{processor_name(flags & 0xff),
                   modes[is_version_3 ? 2 + (flags >> 8 & 1) : flags >> 8 & 3],
                   modes[is_version_3 ? 2 + (flags >> 9 & 1) : flags >> 10 & 3]};
}

std::string AmdTarget::name() const {
  std::string text = processor;
  for (const auto &[feature, mode] : {std::pair("sramecc", sram_ecc), std::pair("xnack", xnack)})
    if (mode != Mode::any)
      text += fmt::format(":{}{}", feature, mode == Mode::on ? '+' : '-');
  return text;
}

bool AmdTarget::runs_on(std::span<const std::string> instruction_sets) const {
  return std::ranges::any_of(instruction_sets, [&](const std::string &set) {
    const AmdTarget gpu = parse(set);
    return gpu.processor == processor && suits(xnack, gpu.xnack) && suits(sram_ecc, gpu.sram_ecc);
  });
}

int AmdTarget::waves_in_work_group(int vector_registers) const {
  struct ComputeUnit {
    int simds;
    /// The registers of one SIMD unit, for waves of 64 lanes, and the steps in which it hands them
    /// out.
    int registers;
    int granule;
  };
  const auto is = [&](auto... starts) { return (processor.starts_with(starts) || ...); };
  ComputeUnit unit{4, 512, 8};
  if (is("gfx8", "gfx9-generic", "gfx90") && processor != "gfx90a")
    unit = {4, 256, 4};
  else if (is("gfx1100", "gfx1101", "gfx1151", "gfx120"))
    unit = {2, 768, 12};
  else if (is("gfx101", "gfx10-1"))
    unit = {2, 512, 4};
  else if (is("gfx1"))
    unit = {2, 512, 8};
  const int granules = (std::max(vector_registers, 1) - 1) / unit.granule + 1;
  return unit.simds * (unit.registers / unit.granule / granules);
}

std::uint32_t AmdTarget::most_private_bytes(std::uint32_t wave_size) const {
  // The hardware's field for a wave's scratch memory counts KiB in 13 bits. From gfx12 on it is
  // wider.
  const bool is_wide = processor.starts_with("gfx12") || processor.starts_with("gfx13");
  // A lane's share is rounded up to 16 bytes.
  return (is_wide ? 67'106'816 : 8191 << 10) / wave_size / 16 * 16;
}

std::optional<AmdCodeObject> AmdCodeObject::at(std::string_view bytes) {
  formats::ReadBudget budget(bytes.size());
  return at(bytes, budget);
}

std::optional<AmdCodeObject> AmdCodeObject::at(std::string_view bytes,
                                               formats::ReadBudget &budget) {
  const std::optional<AmdTarget> target = AmdTarget::of_file(bytes);
  if (!target)
    return std::nullopt;
  AmdCodeObject object;
  object.target_ = *target;
  formats::elf::Reader file(bytes, budget);
  object.symbols_ = file.defined_symbols();
  budget = file.budget;
  if (budget.is_exceeded())
    return std::nullopt;
  object.comment_ = file.contents(file.find_section(".comment"));
  return object;
}

std::optional<std::uint64_t> AmdCodeObject::size_of(std::string_view name) const {
  const auto symbol = std::ranges::find(symbols_, name, &formats::elf::Symbol::name);
  return symbol != symbols_.end() ? std::optional(symbol->entry.st_size) : std::nullopt;
}

int AmdCodeObject::gcc_release() const {
  // As in "GCC: (GNU) 14.2.0".
  const std::string_view line = formats::string_at(comment_, comment_.find("GCC: ("));
  const std::string_view version = formats::part(formats::part(line, line.find(") ")), 2);
  int release = 0;
  std::from_chars(version.begin(), version.end(), release);
  return release;
}

} // namespace gangway::image
