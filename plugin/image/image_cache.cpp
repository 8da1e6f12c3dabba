#include "plugin/image/image_cache.hpp"

#include "plugin/os/log.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <memory>
#include <vector>

namespace gangway {
namespace {

/// What an entry starts with. The image follows.
struct Header {
  std::array<char, 8> mark{'G', 'W', 'I', 'M', 'A', 'G', 'E', '1'};
  ImageCache::Key key{};
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;

  static Header of(const ImageCache::Key &key, std::string_view image) {
    return {.key = key, .size = image.size(), .checksum = XXH3_64bits(image.data(), image.size())};
  }
  bool operator==(const Header &) const = default;
};

/// Many ranks that all mark one entry as used would be slow on a shared file system.
constexpr std::time_t seconds_between_marks = 3600;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE *)>;
using Folder = std::unique_ptr<DIR, int (*)(DIR *)>;

std::string name_of(const ImageCache::Key &key) {
  return fmt::format("{:016x}{:016x}", key[0], key[1]);
}

/// An entry, or one that is being written.
bool is_ours(std::string_view name) {
  constexpr std::size_t digits = 32;
  return std::min(name.find_first_not_of("0123456789abcdef"), name.size()) == digits &&
         (name.size() == digits || name.ends_with(".part"));
}

/// Null unless it is the user's alone: whoever can write there chooses the code that a GPU runs.
Folder open_private(const std::string &path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  Folder folder(descriptor >= 0 ? fdopendir(descriptor) : nullptr, closedir);
  struct stat status{};
  if (folder != nullptr && (fstat(descriptor, &status) != 0 || status.st_uid != geteuid() ||
                            (status.st_mode & (S_IRWXG | S_IRWXO)) != 0)) {
    folder.reset();
    errno = EPERM;
  }
  return folder;
}

/// Opens a file of the folder, and does not block if the name is a pipe's.
File open_in(DIR *folder, const std::string &name, int flags, const char *mode) {
  const int descriptor = openat(dirfd(folder), name.c_str(),
                                flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
  return {descriptor >= 0 ? fdopen(descriptor, mode) : nullptr, std::fclose};
}

void shrink(DIR *folder, std::uint64_t limit) {
  struct Entry {
    std::pair<std::time_t, long> used;
    std::uint64_t size;
    std::string name;
  };
  std::vector<Entry> entries;
  while (const dirent *found = readdir(folder))
    if (struct stat status{}; is_ours(found->d_name) && fstatat(dirfd(folder), found->d_name,
                                                                &status, AT_SYMLINK_NOFOLLOW) == 0)
      entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                         static_cast<std::uint64_t>(status.st_size),
                         found->d_name});
  std::ranges::sort(entries, std::greater{}, &Entry::used);
  std::uint64_t total = 0;
  for (const Entry &entry : entries) {
    total += entry.size;
    if (total > limit)
      unlinkat(dirfd(folder), entry.name.c_str(), 0);
  }
}

/// Others see the whole entry or none. The checksum stands in for a flush to the disk.
bool write_entry(DIR *folder, const Header &header, std::string_view image) {
  std::uint64_t unique = 0;
  if (getentropy(&unique, sizeof unique) != 0)
    return false;
  const std::string name = name_of(header.key);
  const std::string draft = fmt::format("{}.{:x}.part", name, unique);
  File file = open_in(folder, draft, O_WRONLY | O_CREAT | O_EXCL, "w");
  if (file == nullptr)
    return false;
  if (std::fwrite(&header, sizeof header, 1, file.get()) == 1 &&
      std::fwrite(image.data(), 1, image.size(), file.get()) == image.size() &&
      std::fclose(file.release()) == 0 &&
      renameat(dirfd(folder), draft.c_str(), dirfd(folder), name.c_str()) == 0)
    return true;
  const int reason = errno;
  file.reset();
  unlinkat(dirfd(folder), draft.c_str(), 0);
  errno = reason;
  return false;
}

} // namespace

ImageCache::ImageCache(const std::string &place, std::uint64_t limit)
    : folder_(place.empty() ? "" : fmt::format("{}/images-{}", place, geteuid())), limit_(limit) {}

ImageCache::Key ImageCache::key_of(std::span<const std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view part : parts)
    hashes.push_back(XXH3_128bits(part.data(), part.size()));
  const XXH128_hash_t whole = XXH3_128bits(hashes.data(), std::span(hashes).size_bytes());
  return {whole.high64, whole.low64};
}

std::optional<std::string> ImageCache::find(const Key &key) const {
  const Folder folder = open_private(folder_);
  if (folder == nullptr)
    return std::nullopt;
  const File file = open_in(folder.get(), name_of(key), O_RDONLY, "r");
  struct stat status{};
  if (file == nullptr || fstat(fileno(file.get()), &status) != 0)
    return std::nullopt;
  const auto refuse = [&](std::string_view flaw) {
    log(LogLevel::info, fmt::format("{}/{} is {}, and is not used", folder_, name_of(key), flaw));
    return std::nullopt;
  };
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (size > limit_)
    return refuse(fmt::format("larger than the cache's limit of {} bytes", limit_));
  Header header;
  // All but the checksum is compared first, so that a stray large file is not read.
  if (!S_ISREG(status.st_mode) || size < sizeof header ||
      std::fread(&header, sizeof header, 1, file.get()) != 1 ||
      header != Header{.key = key, .size = size - sizeof header, .checksum = header.checksum})
    return refuse("damaged");
  std::string image(header.size, '\0');
  image.resize(std::fread(image.data(), 1, image.size(), file.get()));
  if (header != Header::of(key, image))
    return refuse("damaged");
  if (std::time(nullptr) - status.st_mtim.tv_sec > seconds_between_marks)
    futimens(fileno(file.get()), nullptr);
  return image;
}

void ImageCache::keep(const Key &key, std::string_view image) const {
  if (!is_on())
    return;
  const auto give_up = [&](std::string_view reason) {
    log(LogLevel::info, fmt::format("the linked code is not kept in {}: {}", folder_, reason));
  };
  // A write beyond `ulimit -f` would end the process.
  rlimit largest_file{};
  getrlimit(RLIMIT_FSIZE, &largest_file);
  const std::uint64_t size = sizeof(Header) + image.size();
  if (size > std::min<std::uint64_t>(limit_, largest_file.rlim_cur))
    return give_up("it is too large");

  std::error_code shows_later;
  std::filesystem::create_directories(std::filesystem::path(folder_).parent_path(), shows_later);
  if (mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    return give_up(std::generic_category().message(errno));
  const Folder folder = open_private(folder_);
  if (folder == nullptr)
    return give_up(errno == EPERM ? "that folder is not the user's alone"
                                  : std::generic_category().message(errno));
  if (!write_entry(folder.get(), Header::of(key, image), image))
    give_up(std::generic_category().message(errno));
  shrink(folder.get(), limit_);
}

} // namespace gangway
