#include "plugin/image/image_cache.hpp"

#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>

namespace gangway {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

class Cache : public ::testing::Test {
protected:
  void SetUp() override {
    place = (fs::temp_directory_path() / "gangway-cache-XXXXXX").string();
    ASSERT_NE(mkdtemp(place.data()), nullptr);
    folder = fs::path(place) / ("images-" + std::to_string(geteuid()));
  }
  void TearDown() override { fs::remove_all(place); }

  std::vector<fs::path> entries() const {
    return {fs::directory_iterator(folder), fs::directory_iterator()};
  }
  void age_all() const {
    for (const fs::path &entry : entries())
      fs::last_write_time(entry, fs::last_write_time(entry) - 2h);
  }

  std::string place;
  fs::path folder;
};

ImageCache::Key key_of(std::initializer_list<std::string_view> parts) {
  return ImageCache::key_of(std::span(parts.begin(), parts.size()));
}

TEST_F(Cache, KeysTellWhereAPartEnds) {
  EXPECT_EQ(key_of({"ab", "c"}), key_of({"ab", "c"}));
  EXPECT_NE(key_of({"ab", "c"}), key_of({"a", "bc"}));
  EXPECT_NE(key_of({"ab", "c"}), key_of({"c", "ab"}));
}

TEST_F(Cache, FindsNothingInAnEntryWithAnyByteChangedOrMissing) {
  const ImageCache cache(place);
  const std::string image("an\0image", 8);
  cache.keep({1, 2}, image);
  const fs::path entry = entries().at(0);
  for (std::streamoff offset = 0; offset < std::streamoff(fs::file_size(entry)); ++offset) {
    ASSERT_EQ(cache.find({1, 2}), image);
    std::fstream file(entry);
    const int byte = file.seekg(offset).get();
    file.seekp(offset).put(static_cast<char>(byte ^ 1)).flush();
    EXPECT_EQ(cache.find({1, 2}), std::nullopt) << offset;
    cache.keep({1, 2}, image);
    fs::resize_file(entry, offset);
    EXPECT_EQ(cache.find({1, 2}), std::nullopt) << offset;
    cache.keep({1, 2}, image);
  }
}

TEST_F(Cache, FindsNothingInAnotherKeysEntryOrInAPipe) {
  const ImageCache cache(place);
  cache.keep({0, 1}, "one");
  const fs::path other = folder / std::string(31, '0').append("2");
  fs::copy_file(entries().at(0), other);
  EXPECT_EQ(cache.find({0, 2}), std::nullopt);
  fs::remove(other);
  ASSERT_EQ(mkfifo(other.c_str(), 0600), 0);
  EXPECT_EQ(cache.find({0, 2}), std::nullopt);
}

TEST_F(Cache, LeavesAFolderAloneThatOthersCanUse) {
  const ImageCache cache(place);
  cache.keep({0, 1}, "one");
  fs::permissions(folder, fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(cache.find({0, 1}), std::nullopt);
  cache.keep({0, 2}, "two");
  EXPECT_EQ(entries().size(), 1U);

  fs::permissions(folder, fs::perms::owner_all);
  fs::rename(folder, fs::path(place) / "elsewhere");
  fs::create_directory_symlink("elsewhere", folder);
  EXPECT_EQ(cache.find({0, 1}), std::nullopt);
}

TEST_F(Cache, RemovesWhatWasUsedLeastRecentlyAndNothingElse) {
  const ImageCache cache(place, 2500);
  const std::string image(1000, 'x');
  cache.keep({0, 1}, image);
  std::ofstream(folder / std::string(32, 'a').append(".1.part")) << image;
  std::ofstream(folder / "notes") << image;
  age_all();
  cache.keep({0, 2}, image);
  cache.keep({0, 1}, image);
  age_all();
  ASSERT_EQ(cache.find({0, 2}), image);
  cache.keep({0, 3}, image);
  cache.keep({0, 4}, image + image + image);
  EXPECT_EQ(cache.find({0, 1}), std::nullopt);
  EXPECT_EQ(cache.find({0, 2}), image);
  EXPECT_EQ(cache.find({0, 3}), image);
  EXPECT_EQ(cache.find({0, 4}), std::nullopt);
  EXPECT_TRUE(fs::exists(folder / "notes"));
  EXPECT_EQ(entries().size(), 3U);
}

TEST_F(Cache, ReadersSeeAWholeEntryWhileWritersReplaceIt) {
  const ImageCache cache(place);
  const std::string image(300'000, 'x');
  cache.keep({0, 1}, image);
  std::array<std::future<void>, 3> writers;
  for (auto &writer : writers)
    writer = std::async(std::launch::async, [&] {
      for (int turn = 0; turn < 20; ++turn)
        cache.keep({0, 1}, image);
    });
  for (auto &writer : writers)
    while (writer.wait_for(0s) != std::future_status::ready)
      ASSERT_TRUE(cache.find({0, 1}) == image);
  EXPECT_EQ(entries().size(), 1U);
}

} // namespace
} // namespace gangway
