#include "simulator/engine/settings.hpp"

#include "formats/environment.hpp"

#include <algorithm>
#include <limits>

namespace gangway::simulator {
namespace {

constexpr AmdProcessor processors[] = {{"gfx900", "gfx9-generic", true, false, 64},
                                       {"gfx906", "gfx9-generic", true, true, 64},
                                       {"gfx908", "", true, true, 64},
                                       {"gfx90a", "", true, true, 64},
                                       {"gfx942", "gfx9-4-generic", true, true, 64, true},
                                       {"gfx1030", "gfx10-3-generic", false, false, 32},
                                       {"gfx1100", "gfx11-generic", false, false, 32}};

formats::Parsed<Architectures> parse_architectures(std::string_view list) {
  const auto items = formats::parse_list(list);
  if (!items)
    return std::unexpected(items.error());
  std::vector<int> capabilities;
  std::vector<AmdCard> cards;
  std::optional<bool> xnack;
  for (const std::string_view item : *items) {
    const std::string name = formats::lower_case(item);
    if (name.starts_with("gfx")) {
      const auto card = AmdCard::parse(name);
      if (!card)
        return std::unexpected(card.error());
      if (xnack && card->xnack && xnack != card->xnack)
        return std::unexpected("a process has one XNACK mode for all of its GPUs");
      xnack = xnack ? xnack : card->xnack;
      cards.push_back(*card);
      continue;
    }
    const auto capability =
        formats::parse_number(name.starts_with("sm_") ? name.substr(3) : "", 30, 129);
    if (!capability)
      return std::unexpected(
          "expected architectures from sm_30 to sm_129 or such as gfx90a, separated by commas");
    capabilities.push_back(static_cast<int>(*capability));
  }
  const Architectures defaults;
  return Architectures{capabilities.empty() ? defaults.cuda : capabilities,
                       cards.empty() ? defaults.amd : cards};
}

formats::Parsed<std::vector<bool>> parse_compute_modes(std::string_view list) {
  constexpr std::string_view modes[] = {"default", "prohibited"};
  const auto items = formats::parse_list(list);
  if (!items)
    return std::unexpected(items.error());
  std::vector<bool> prohibited;
  for (const std::string_view item : *items) {
    const auto mode = formats::parse_choice(item, modes);
    if (!mode)
      return std::unexpected(mode.error());
    prohibited.push_back(*mode == 1);
  }
  return prohibited;
}

formats::Parsed<std::optional<std::uint64_t>> parse_schedule(std::string_view value) {
  const std::string lowered = formats::lower_case(value);
  const auto parts = formats::split(lowered, ':');
  if (parts.size() == 1 && parts[0] == "late")
    return std::nullopt;
  if (parts.size() == 2 && parts[0] == "random")
    if (auto seed = formats::parse_number(parts[1], 0, std::numeric_limits<std::uint64_t>::max()))
      return *seed;
  return std::unexpected("expected late or random:SEED");
}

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

formats::Parsed<Settings> Settings::from_environment() {
  Settings settings;
  formats::VariableReader read;
  const auto verbatim = [](const char *value) { return formats::Parsed<std::string>(value); };

  read("GANGWAY_SIM_DEVICES", settings.devices, formats::number_between(0, 64));
  read("GANGWAY_SIM_ARCH", settings.architectures, parse_architectures);
  read("GANGWAY_SIM_COMPUTE_MODE", settings.prohibited, parse_compute_modes);
  read("GANGWAY_SIM_MEMORY", settings.memory, formats::parse_size);
  read("GANGWAY_SIM_SHARED_MEMORY", settings.shared_memory, formats::parse_switch);
  read("GANGWAY_SIM_APU", settings.apu, formats::parse_switch);
  read("GANGWAY_SIM_PEER_ACCESS", settings.peer_access, formats::parse_switch);
  read("GANGWAY_SIM_CHECK", settings.check, formats::parse_switch);
  read("GANGWAY_SIM_FAULT", settings.faults, verbatim);
  read("GANGWAY_SIM_SCHEDULE", settings.schedule_seed, parse_schedule);
  read("GANGWAY_SIM_THREADS", settings.threads, formats::number_between(1, 256));
  // A seed is for runs that can be repeated, and threads would race.
  if (settings.schedule_seed)
    settings.threads = 1;
  read("GANGWAY_SIM_STUCK_SECONDS", settings.stuck_after, formats::number_between(1, 1'000'000));
  read("GANGWAY_SIM_KERNEL_TIME", settings.kernel_time, formats::parse_duration);
  read("GANGWAY_SIM_LINK", settings.link, LinkModel::parse);
  read("GANGWAY_SIM_CALL_COUNTS", settings.call_counts_path, verbatim);
  if (!read.complaint.empty())
    return std::unexpected(read.complaint);
  return settings;
}

} // namespace gangway::simulator
