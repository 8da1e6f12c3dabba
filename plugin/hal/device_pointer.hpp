/// Addresses and ranges of device memory. Plain values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace gangway {

/// An address on the device, which the host may not be able to follow.
enum class DevicePointer : std::uint64_t { null };

constexpr std::uint64_t address_of(DevicePointer pointer) {
  return static_cast<std::uint64_t>(pointer);
}
inline DevicePointer on_device(const void *pointer) {
  return DevicePointer{reinterpret_cast<std::uint64_t>(pointer)};
}
constexpr DevicePointer operator+(DevicePointer pointer, std::uint64_t offset) {
  return DevicePointer{address_of(pointer) + offset};
}

struct DeviceRange {
  DevicePointer start = DevicePointer::null;
  std::size_t size = 0;

  bool holds(DevicePointer address, std::size_t bytes) const {
    const std::uint64_t offset = address_of(address) - address_of(start);
    return offset <= size && bytes <= size - offset;
  }
};

} // namespace gangway
