#pragma once

#include "simulator/check/findings.hpp"

namespace gangway::simulator {

/// `--check` for one driver: it attaches each check to every launch, and holds what they share.
/// Owned by the driver, and never destroyed. Thread-safe.
class Checker final : public Observer {
public:
  /// Must be made before the address space is used.
  explicit Checker(AddressSpace &space);

  void on_launch(std::string_view kernel, LaunchObservers &observers) override;

  AddressSpace &memory;
  Labels labels;
  Findings findings;
};

} // namespace gangway::simulator
