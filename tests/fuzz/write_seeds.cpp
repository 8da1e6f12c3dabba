// Usage: fuzz_seeds TARGET FOLDER
// Writes a target's seeds as files. PTX also gets the instruction tests' forms and programs.
#include "tests/fuzz/seeds.hpp"
#include "tests/simulator/ptx/form_kernel.hpp"
#include "tests/simulator/ptx/program.hpp"

#include <fstream>
#include <iostream>

namespace gangway::fuzz {
namespace {

std::vector<Seed> ptx_seeds() {
  using namespace instructions;
  std::vector<Seed> seeds = corpus_seeds("ptx");
  for (const Form &form : all_forms())
    seeds.push_back(
        {.name = text("form-", seeds.size()),
         .bytes = text(form.needs_old_target ? harness::gcc_preamble : harness::modern_preamble,
                       form.declarations, kernel_for(form, {{.rows = 1}}, "kernel"))});
  for (const Program &program : all_programs()) {
    Seed seed{text("program-", seeds.size())};
    for (const std::string &source : program.sources())
      seed.bytes += source + '\0';
    seeds.push_back(std::move(seed));
  }
  return seeds;
}

std::vector<Seed> seeds_for(const std::string &target) {
  if (target == "ptx")
    return ptx_seeds();
  if (target == "elf")
    return elf_seeds();
  if (target == "program")
    return program_seeds();
  return target == "cache" ? cache_seeds() : corpus_seeds(target);
}

} // namespace
} // namespace gangway::fuzz

int main(int count, char **arguments) try {
  if (count != 3)
    throw std::runtime_error("expected a target and a folder");
  for (const gangway::fuzz::Seed &seed : gangway::fuzz::seeds_for(arguments[1])) {
    const std::string path = std::string(arguments[2]) + "/" + seed.name;
    if (!(std::ofstream(path, std::ios::binary) << seed.bytes << std::flush))
      throw std::runtime_error("can't write " + path);
  }
} catch (const std::exception &error) {
  std::cerr << "fuzz_seeds: " << error.what() << '\n';
  return 1;
}
