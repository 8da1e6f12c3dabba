#include "tests/hsa_harness/assembler.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace gangway::harness::hsa {
namespace {

std::string contents_of(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::string options_for(const std::string &target) {
  std::istringstream parts(target);
  std::string part;
  std::getline(parts, part, ':');
  std::string options = "-triple=amdgcn-amd-amdhsa -filetype=obj -mcpu=" + part +
                        " --amdhsa-code-object-version=" + (part.ends_with("generic") ? "6" : "4");
  while (std::getline(parts, part, ':'))
    options.append(" -mattr=").append(1, part.back()).append(part, 0, part.size() - 1);
  return options;
}

} // namespace

std::string source_of(const KernelText &kernel) {
  std::ostringstream text;
  text << ".text\n.globl " << kernel.name << "\n.p2align 8\n.type " << kernel.name << ",@function\n"
       << kernel.name << ":\n"
       << kernel.body << "\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel " << kernel.name
       << "\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_next_free_sgpr 32"
       << "\n.amdhsa_next_free_vgpr " << kernel.vector_registers << "\n.amdhsa_kernarg_size "
       << kernel.argument_bytes << "\n.amdhsa_group_segment_fixed_size " << kernel.group_bytes
       << "\n.amdhsa_private_segment_fixed_size " << kernel.private_bytes << "\nACCUMULATION "
       << kernel.vector_registers << "\n.end_amdhsa_kernel\n";
  return text.str();
}

std::string missing_assembler() {
  for (const std::string tool : {"llvm-mc-19", "ld.lld-19"}) {
    std::istringstream folders(std::getenv("PATH") != nullptr ? std::getenv("PATH") : "");
    bool found = false;
    for (std::string folder; !found && std::getline(folders, folder, ':');)
      found = access(folder.append("/").append(tool).c_str(), X_OK) == 0;
    if (!found)
      return tool + " is missing; install llvm-19 and lld-19";
  }
  return {};
}

std::string assemble(const std::string &source, const std::string &target) {
  // Some processors need one more field in a descriptor, which the others refuse.
  const bool splits_registers = target.starts_with("gfx90a") || target.starts_with("gfx94");
  const std::string marker = "ACCUMULATION";
  std::string text = source;
  for (std::size_t place = 0; (place = text.find(marker, place)) != std::string::npos;)
    text.replace(place, marker.size(), splits_registers ? ".amdhsa_accum_offset" : "//");

  const std::string options = options_for(target);
  const bool in_build_tree = access(GANGWAY_CODE_OBJECT_DIR, W_OK) == 0;
  const std::string kept = std::string(in_build_tree ? GANGWAY_CODE_OBJECT_DIR : ".") + "/" +
                           std::to_string(std::hash<std::string>()(options + text)) + ".hsaco";
  if (access(kept.c_str(), R_OK) == 0)
    return contents_of(kept);

  const std::string stem = kept + "." + std::to_string(gettid());
  std::ofstream(stem + ".s") << text << "\n";
  const std::string command = "s='" + stem + "'; exec 2>\"$s.log\"; llvm-mc-19 " + options +
                              R"( "$s.s" -o "$s.o" && ld.lld-19 -shared "$s.o" -o "$s")";
  const bool made = std::system(command.c_str()) == 0;
  const std::string messages = contents_of(stem + ".log");
  for (const char *suffix : {".s", ".o", ".log"})
    std::remove((stem + suffix).c_str());
  if (!made || std::rename(stem.c_str(), kept.c_str()) != 0)
    throw std::runtime_error("can't assemble for " + target + ":\n" + messages);
  return contents_of(kept);
}

} // namespace gangway::harness::hsa
