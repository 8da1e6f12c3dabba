#include "plugin/gcc/kernel_abi/function_tables.hpp"

#include <algorithm>

namespace gangway::gcc {
namespace {

using Words = std::vector<std::uint64_t>;

Result<Words> read_table(Device &device, const char *name, std::size_t count,
                         const FindVariable &find) {
  const DevicePointer table = GANGWAY_TRY(find(name));
  Words words(table != DevicePointer::null ? count : 0);
  GANGWAY_TRY(device.transfers.download(words.data(), table, std::span(words).size_bytes()));
  return words;
}

std::uint64_t largest_prime_below(std::uint64_t limit) {
  for (std::uint64_t number = limit - 1;; number -= 2) {
    std::uint64_t divisor = 3;
    while (divisor * divisor <= number && number % divisor != 0)
      divisor += 2;
    if (divisor * divisor > number)
      return number;
  }
}

/// The hash table of libgomp 16's device code: four words, and then pairs of addresses.
Words hashed(const Words &pairs) {
  const std::uint64_t count = pairs.size() / 2;
  std::uint64_t index = 0;
  while (largest_prime_below(8ULL << index) < 2 * count)
    ++index;
  const std::uint64_t size = largest_prime_below(8ULL << index);
  Words table{size, count, 0, index};
  table.resize(4 + 2 * size);
  for (std::uint64_t pair = 0; pair < count; ++pair) {
    const std::uint64_t host = pairs[2 * pair];
    const auto hash = static_cast<std::uint32_t>(host ^ host >> 32);
    std::uint64_t place = hash % size;
    while (table[4 + 2 * place] != 0 && table[4 + 2 * place] != host)
      place = (place + 1 + hash % (size - 2)) % size;
    std::copy_n(&pairs[2 * pair], 2, &table[4 + 2 * place]);
  }
  return table;
}

} // namespace

Result<> map_indirect_functions(Device &device, LoadedImage &image, unsigned count,
                                const char *table, const FindVariable &find) {
  if (count == 0 || image.needs.indirect_functions == nullptr)
    return {};
  const DevicePointer for_hashed = GANGWAY_TRY(find("__gomp_indirect_addr_hmap"));
  const bool is_hashed = for_hashed != DevicePointer::null;
  const DevicePointer variable =
      is_hashed ? for_hashed : GANGWAY_TRY(find("__gomp_indirect_addr_map"));
  if (variable == DevicePointer::null)
    return {};
  Words words;
  for (const std::uint64_t *host = image.needs.indirect_functions;
       const std::uint64_t address : GANGWAY_TRY(read_table(device, table, count, find)))
    words.insert(words.end(), {*host++, address});
  if (is_hashed)
    words = hashed(words);
  else
    words.push_back(0);
  const std::size_t bytes = std::span(words).size_bytes();
  const DevicePointer copy = GANGWAY_TRY(ImageLoader(device, image).allocate(bytes));
  GANGWAY_TRY(device.transfers.upload(copy, words.data(), bytes));
  return device.transfers.upload(variable, &copy, sizeof copy);
}

Result<> read_callers(Device &device, LoadedImage &image, const char *table,
                      const FindVariable &find) {
  Words addresses = GANGWAY_TRY(read_table(device, table, image.regions.size(), find));
  if (std::ranges::any_of(addresses, [](std::uint64_t address) { return address != 0; }))
    image.callers = std::move(addresses);
  return {};
}

} // namespace gangway::gcc
