#include "simulator/engine/amd_card.hpp"

#include <algorithm>

namespace gangway::simulator {
namespace {

constexpr AmdProcessor processors[] = {{"gfx900", "gfx9-generic", true, false, 64},
                                       {"gfx906", "gfx9-generic", true, true, 64},
                                       {"gfx908", "", true, true, 64},
                                       {"gfx90a", "", true, true, 64},
                                       {"gfx942", "gfx9-4-generic", true, true, 64},
                                       {"gfx1030", "gfx10-3-generic", false, false, 32},
                                       {"gfx1100", "gfx11-generic", false, false, 32}};

} // namespace

const AmdProcessor *find_amd_processor(std::string_view name) {
  const auto *found = std::ranges::find(processors, name, &AmdProcessor::name);
  return found != std::end(processors) ? found : nullptr;
}

formats::Parsed<AmdCard> AmdCard::parse(std::string_view target) {
  const std::string lowered = formats::lower_case(target);
  const auto parts = formats::split(lowered, ':');
  AmdCard card{parts.empty() ? nullptr : find_amd_processor(parts[0])};
  if (card.processor == nullptr) {
    std::string complaint = "the software AMD GPU can be";
    for (const AmdProcessor &processor : processors)
      complaint.append(&processor == processors ? " " : ", ").append(processor.name);
    return std::unexpected(complaint);
  }
  for (const std::string_view feature : std::span(parts).subspan(1)) {
    const bool is_xnack = feature == "xnack+" || feature == "xnack-";
    if (!is_xnack && feature != "sramecc+" && feature != "sramecc-")
      return std::unexpected("expected xnack+, xnack-, sramecc+ or sramecc- after a colon");
    const std::string name(feature.substr(0, feature.size() - 1));
    if (!(is_xnack ? card.processor->has_xnack : card.processor->has_sram_ecc))
      return std::unexpected(std::string(parts[0]) + " has no " + name);
    std::optional<bool> &setting = is_xnack ? card.xnack : card.sram_ecc;
    if (setting)
      return std::unexpected(name + " is given twice");
    setting = feature.back() == '+';
  }
  return card;
}

} // namespace gangway::simulator
