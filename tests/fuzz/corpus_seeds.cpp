#include "tests/fuzz/seeds.hpp"

#include <filesystem>
#include <fstream>

namespace gangway::fuzz {

std::vector<Seed> corpus_seeds(const std::string &target) {
  std::vector<Seed> seeds;
  for (const auto &entry : std::filesystem::directory_iterator(GANGWAY_CORPUS_DIR "/" + target)) {
    std::ifstream file(entry.path(), std::ios::binary);
    std::string line;
    std::getline(file, line);
    Seed seed{entry.path().filename(), line.substr(line.find(' ') + 1)};
    while (std::getline(file, line))
      seed.bytes += line == "----" ? std::string(1, '\0') : line + '\n';
    seeds.push_back(std::move(seed));
  }
  return seeds;
}

} // namespace gangway::fuzz
