// Compares the tables with the vendors' own headers. They are read as text, because a compiler
// can't list an enumeration's names, and the point is to notice a code that the tables lack.
#include "plugin/status/codes.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace gangway {
namespace {

/// The text of the first header of that name in the usual places, or an empty string.
std::string read_header(const std::string &name) {
  std::vector<std::string> roots;
  for (const char *variable : {"NCCL_HOME", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH"})
    if (const char *root = std::getenv(variable))
      roots.emplace_back(root);
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/rocm", "/usr"});
  for (std::string &root : roots)
    if (const std::ifstream file(root.append("/include/").append(name)); file)
      return (std::ostringstream() << file.rdbuf()).str();
  return {};
}

std::string without_comments(std::string_view text) {
  std::string code;
  while (!text.empty()) {
    if (text.starts_with("/*"))
      text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
    else if (text.starts_with("//"))
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    else {
      code += text.front();
      text.remove_prefix(1);
    }
  }
  return code;
}

struct Enumerator {
  std::string name;
  std::int64_t number;
};

/// Every member of the first enumeration that mentions `member`.
std::vector<Enumerator> enumeration_of(std::string_view header, std::string_view member) {
  const std::string code = without_comments(header);
  const std::size_t place = code.find(member);
  if (place == std::string::npos)
    return {};
  const std::size_t begin = code.rfind('{', place) + 1;
  std::istringstream body(code.substr(begin, code.find('}', place) - begin));
  std::vector<Enumerator> members;
  std::int64_t number = -1;
  for (std::string entry; std::getline(body, entry, ',');) {
    const std::size_t equals = entry.find('=');
    std::string name;
    if (!(std::istringstream(entry.substr(0, equals)) >> name))
      continue;
    number =
        equals == std::string::npos ? number + 1 : std::stoll(entry.substr(equals + 1), nullptr, 0);
    members.push_back({name, number});
  }
  return members;
}

/// One line for each member that the vendor's table lacks or has under another name.
std::string differences(Vendor vendor, const std::vector<Enumerator> &members) {
  std::ostringstream report;
  for (const auto &[name, number] : members) {
    const Code *code = find_code(vendor, number);
    if (name != "ncclNumResults" && (!code || code->name != name))
      report << name << " = " << number << ": the table has " << (code ? code->name : "nothing")
             << '\n';
  }
  return report.str();
}

TEST(HeaderComparison, NoticesMissingAndMisnumberedCodes) {
  constexpr std::string_view header = R"(
    /** Returns CUDA_SUCCESS, { sometimes }. */
    enum other { A, B };
    typedef enum { CUDA_SUCCESS = 0, // fine, so far }
                   CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_NO_DEVICE=0x2, CUDA_ERROR_NEW = 998,
    } CUresult;)";
  EXPECT_EQ(differences(Vendor::cuda, enumeration_of(header, "CUDA_SUCCESS")),
            "CUDA_ERROR_NO_DEVICE = 2: the table has CUDA_ERROR_OUT_OF_MEMORY\n"
            "CUDA_ERROR_NEW = 998: the table has nothing\n");
}

struct Header {
  const char *label;
  const char *file;
  Vendor vendor;
  const char *member;
  std::size_t fewest; ///< members in the oldest version that is likely to be met
  const char *source;
};

void PrintTo(const Header &header, std::ostream *stream) { *stream << header.file; }

constexpr const char *toolkit = "the CUDA toolkit, or set CUDA_HOME";
constexpr const char *hsa_package = "libhsa-runtime-dev, or set ROCM_PATH";
constexpr Header headers[] = {
    {"cuda", "cuda.h", Vendor::cuda, "CUDA_ERROR_INVALID_VALUE", 80, toolkit},
    {"nvrtc", "nvrtc.h", Vendor::nvrtc, "NVRTC_SUCCESS", 12, toolkit},
    {"nccl", "nccl.h", Vendor::nccl, "ncclSuccess", 7, "NCCL, or set NCCL_HOME"},
    {"hsa", "hsa/hsa.h", Vendor::hsa, "HSA_STATUS_SUCCESS", 35, hsa_package},
    {"hsa_amd", "hsa/hsa_ext_amd.h", Vendor::hsa, "HSA_STATUS_ERROR_INVALID_MEMORY_POOL", 5,
     hsa_package},
    {"hsa_finalize", "hsa/hsa_ext_finalize.h", Vendor::hsa, "HSA_EXT_STATUS_", 7, hsa_package},
    {"hsa_image", "hsa/hsa_ext_image.h", Vendor::hsa, "HSA_EXT_STATUS_", 4, hsa_package},
};

using VendorHeader = testing::TestWithParam<Header>;

TEST_P(VendorHeader, HasNoCodeThatTheTableLacks) {
  const Header &header = GetParam();
  const std::string text = read_header(header.file);
  if (text.empty())
    GTEST_SKIP() << header.file << " was not found; install " << header.source;
  const std::vector<Enumerator> members = enumeration_of(text, header.member);
  EXPECT_GE(members.size(), header.fewest);
  EXPECT_EQ(differences(header.vendor, members), "");
}

INSTANTIATE_TEST_SUITE_P(Installed, VendorHeader, testing::ValuesIn(headers),
                         [](const auto &test) { return test.param.label; });

} // namespace
} // namespace gangway
