#pragma once

#include "plugin/hal/backend.hpp"

#include <vector>

namespace gangway::testing {

using Bytes = std::vector<std::uint8_t>;

/// Another library in the process, which reaches device 0 through the vendor's own interface. Its
/// copies are finished on return, and nothing orders them with a Device's work.
class Outsider {
public:
  virtual ~Outsider() = default;

  /// The kernel `mix`, which does what `mix_on_host` does. Its arguments are the block, the other
  /// block, their sizes and the key in one word (24, 24 and 8 bits), and a byte of scratch memory.
  virtual std::string_view kernel_code() = 0;
  virtual Bytes peek(DeviceRange range) = 0;
  virtual void poke(DevicePointer to, const Bytes &bytes) = 0;
  virtual std::size_t free_bytes() = 0;
};

std::unique_ptr<Outsider> cuda_outsider();
std::unique_ptr<Outsider> hsa_outsider();

} // namespace gangway::testing
