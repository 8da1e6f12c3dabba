/// Reads the ELF images that NVIDIA's assembler and linker write. Their machine code is of no use
/// here, but with `-lineinfo` they keep the PTX that it was made from.
#pragma once

#include "simulator/ptx/source_place.hpp"

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace gangway::simulator::cuda {

struct BadCubin : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A plain value, which keeps no view of the image.
struct Cubin {
  struct Text {
    std::string ptx;
    ptx::SourceLines source_lines;
  };

  int architecture = 0; ///< 80 for sm_80
  /// One text for each linked object that kept its PTX.
  std::vector<Text> texts;
  /// The kernels that it has machine code for.
  std::vector<std::string> kernels;
};

/// Most calls give no size, and then the image may reach as far as the process can read. Throws
/// BadCubin.
Cubin read_cubin(const char *image, std::optional<std::size_t> size);

} // namespace gangway::simulator::cuda
