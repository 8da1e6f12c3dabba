#include "plugin/image/image_cache.hpp"
#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace gangway::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr ImageCache::Key key{0x1111111111111111, 0x2222222222222222};
constexpr std::uint64_t limit = 2048;
constexpr std::size_t header_bytes = 40;

/// A cache with one entry, which is removed at exit.
struct Place {
  Place() {
    promise(mkdtemp(folder.data()) != nullptr, "there is a folder for temporary files");
    ImageCache(folder, limit).keep(key, "");
    entry = fs::directory_iterator(fmt::format("{}/images-{}", folder, geteuid()))->path();
  }
  ~Place() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  std::string folder = fs::temp_directory_path() / "gangway-fuzz-XXXXXX";
  fs::path entry;
};

/// By the format in docs/internals/fast-path.md, and not by the cache's own code.
std::string repaired(std::string entry, int repairs) {
  if (entry.size() < header_bytes)
    return entry;
  const std::uint64_t size = entry.size() - header_bytes;
  const std::uint64_t checksum = XXH3_64bits(entry.data() + header_bytes, size);
  if ((repairs & repair_key) != 0)
    std::memcpy(&entry[8], key.data(), sizeof key);
  if ((repairs & repair_size) != 0)
    std::memcpy(&entry[24], &size, sizeof size);
  if ((repairs & repair_checksum) != 0)
    std::memcpy(&entry[32], &checksum, sizeof checksum);
  return entry;
}

} // namespace

Outcome read_cache(std::string_view input) {
  static const Place place;
  const std::string entry =
      input.empty() ? "" : repaired(std::string(input.substr(1)), input.front());
  // Some file systems flush a file that is truncated and written again.
  fs::remove(place.entry);
  std::ofstream(place.entry, std::ios::binary) << entry;

  const ImageCache cache(place.folder, limit);
  const std::optional<std::string> image = cache.find(key);
  const bool is_sound = entry.size() >= header_bytes && entry.size() <= limit &&
                        entry.starts_with("GWIMAGE1") &&
                        entry == repaired(entry, repair_key | repair_size | repair_checksum);
  promise(image.has_value() == is_sound, "an entry is used if it is sound, and only then");
  if (!image)
    return std::unexpected("the entry is not used");

  fs::remove(place.entry);
  cache.keep(key, *image);
  std::ostringstream written;
  written << std::ifstream(place.entry, std::ios::binary).rdbuf();
  promise(written.view() == entry, "keeping an image that was found writes the same entry");
  return fmt::format("an image of {} bytes", image->size());
}

} // namespace gangway::fuzz
