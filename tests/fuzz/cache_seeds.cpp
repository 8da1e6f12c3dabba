#include "tests/fuzz/seeds.hpp"
#include "tests/fuzz/targets.hpp"

namespace gangway::fuzz {

std::vector<Seed> cache_seeds() {
  constexpr char all = repair_key | repair_size | repair_checksum;
  const auto entry = [](int repairs, std::size_t image_bytes, const char *mark = "GWIMAGE1") {
    return static_cast<char>(repairs) + std::string(mark) + std::string(32, '\0') +
           std::string(image_bytes, 'x');
  };
  const std::string refused = "refused: not used";
  return {{"sound", "accepted: an image of 100 bytes", entry(all, 100)},
          {"no-image", "accepted: an image of 0 bytes", entry(all, 0)},
          {"at-the-limit", "accepted: an image of 2008 bytes", entry(all, 2008)},
          {"past-the-limit", refused, entry(all, 2009)},
          {"empty", refused, ""},
          {"cut-short", refused, entry(all, 0).substr(0, 30)},
          {"other-mark", refused, entry(all, 100, "GWIMAGE2")},
          {"other-key", refused, entry(all & ~repair_key, 100)},
          {"other-size", refused, entry(all & ~repair_size, 100)},
          {"other-checksum", refused, entry(all & ~repair_checksum, 100)}};
}

} // namespace gangway::fuzz
