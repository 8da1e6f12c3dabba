#include "simulator/amdgpu/elf_contents.hpp"
#include "simulator/amdgpu/image.hpp"

#include <fmt/format.h>

namespace gangway::simulator::amdgpu {
namespace {

/// Names the processor for the low byte of the ELF header's flags.
std::string processor_of(unsigned machine) {
  constexpr std::pair<unsigned, const char *> names[] = {
      {0x2a, "803"},          {0x2c, "900"},          {0x2d, "902"},        {0x2e, "904"},
      {0x2f, "906"},          {0x30, "908"},          {0x31, "909"},        {0x32, "90c"},
      {0x33, "1010"},         {0x34, "1011"},         {0x35, "1012"},       {0x36, "1030"},
      {0x37, "1031"},         {0x38, "1032"},         {0x39, "1033"},       {0x3d, "1035"},
      {0x3e, "1034"},         {0x3f, "90a"},          {0x40, "940"},        {0x41, "1100"},
      {0x43, "1150"},         {0x44, "1103"},         {0x45, "1036"},       {0x46, "1101"},
      {0x47, "1102"},         {0x48, "1200"},         {0x4a, "1151"},       {0x4b, "941"},
      {0x4c, "942"},          {0x4e, "1201"},         {0x4f, "950"},        {0x51, "9-generic"},
      {0x52, "10-1-generic"}, {0x53, "10-3-generic"}, {0x54, "11-generic"}, {0x55, "1152"},
      {0x58, "1153"},         {0x59, "12-generic"},   {0x5f, "9-4-generic"}};
  for (const auto &[number, name] : names)
    if (number == machine)
      return fmt::format("gfx{}", name);
  return {};
}

/// From version 4 on, a feature has two bits: unsupported, any, off, on.
Feature feature_of(unsigned field) {
  if (field < 2)
    return Feature::any;
  return field == 2 ? Feature::off : Feature::on;
}

} // namespace

std::expected<CodeObject, std::string> CodeObject::parse(std::span<const std::byte> file) {
  const auto contents = ElfContents::read(file);
  if (!contents)
    return std::unexpected(contents.error());
  const unsigned version = contents->header.e_ident[EI_ABIVERSION] + 2U;
  if (version < 3 || version > 6)
    return std::unexpected(
        fmt::format("it has version {}, and the software device reads 3 to 6", version));
  const unsigned flags = contents->header.e_flags;
  CodeObject object{{file.begin(), file.end()}, version, processor_of(flags & 0xff)};
  if (version == 3) {
    object.xnack = (flags & 0x100) != 0 ? Feature::on : Feature::off;
    object.sram_ecc = (flags & 0x200) != 0 ? Feature::on : Feature::off;
  } else {
    object.xnack = feature_of(flags >> 8 & 3);
    object.sram_ecc = feature_of(flags >> 10 & 3);
  }
  return object;
}

} // namespace gangway::simulator::amdgpu
