/// The inputs from which the fuzzers start, with what each target must make of them. Text is kept
/// in corpus/, and binary files are made from our own sources.
#pragma once

#include <string>
#include <vector>

namespace gangway::fuzz {

struct Seed {
  std::string name;
  /// `accepted: ` and a part of the summary, or `refused: ` and a part of the reason.
  std::string expected;
  std::string bytes;
};

/// The files of corpus/TARGET. The first line of each is a comment that ends with what is expected,
/// and a line of `----` stands for a NUL.
std::vector<Seed> corpus_seeds(const std::string &target);
/// These need the tools of `harness::hsa::assemble`.
std::vector<Seed> elf_seeds();
std::vector<Seed> program_seeds();
std::vector<Seed> cache_seeds();

} // namespace gangway::fuzz
