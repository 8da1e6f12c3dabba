#include "tests/hsa_harness/assembler.hpp"
#include "tests/hsa_harness/runtime.hpp"
#include "tests/plugin/device/outsider.hpp"

namespace gangway::testing {
namespace {

namespace runtime = harness::hsa;

/// HSA_AMD_AGENT_INFO_MEMORY_AVAIL, which is newer than the headers.
constexpr int memory_available = 0xa015;

// s12 and s13 are the sizes, s14 is the step, and s15 and s16 are the places in the two blocks.
constexpr const char *mix_body = R"(
  s_load_dwordx8 s[4:11], s[0:1], 0
  s_waitcnt lgkmcnt(0)
  s_and_b32 s12, s8, 0xffffff
  s_lshr_b64 s[8:9], s[8:9], 24
  s_and_b32 s13, s8, 0xffffff
  s_lshr_b64 s[8:9], s[8:9], 24
  v_mov_b32 v0, 0
  v_mov_b32 v1, s8
  global_store_byte v0, v1, s[10:11]
  s_lshr_b32 s14, s12, 6
  s_add_u32 s14, s14, 1
  s_mov_b32 s15, 0
  s_mov_b32 s16, 0
next:
  s_waitcnt vmcnt(0)
  v_mov_b32 v2, s16
  global_load_ubyte v3, v2, s[6:7]
  global_load_ubyte v1, v0, s[10:11]
  v_mov_b32 v5, s15
  global_load_ubyte v4, v5, s[4:5]
  s_waitcnt vmcnt(0)
  v_mad_u32_u24 v4, v4, 3, v3
  v_add_u32 v4, v4, v1
  global_store_byte v5, v4, s[4:5]
  s_add_u32 s15, s15, s14
  s_add_u32 s16, s16, s14
wrap:
  s_cmp_lt_u32 s16, s13
  s_cbranch_scc1 wrapped
  s_sub_u32 s16, s16, s13
  s_branch wrap
wrapped:
  s_cmp_lt_u32 s15, s12
  s_cbranch_scc1 next
)";

class HsaOutsider final : public Outsider {
public:
  std::string_view kernel_code() override {
    static const std::string code = runtime::assemble(runtime::source_of({"mix", mix_body, 32}));
    return code;
  }

  Bytes peek(DeviceRange range) override {
    Bytes bytes(range.size);
    runtime::check(runtime::hsa_memory_copy(bytes.data(), native(range.start), range.size));
    return bytes;
  }

  void poke(DevicePointer to, const Bytes &bytes) override {
    runtime::check(runtime::hsa_memory_copy(native(to), bytes.data(), bytes.size()));
  }

  std::size_t free_bytes() override {
    return runtime::agent_info<std::uint64_t>(gpu_, memory_available);
  }

private:
  static void *native(DevicePointer pointer) { return reinterpret_cast<void *>(pointer); }

  hsa_agent_t gpu_ = runtime::use_runtime().gpus.at(0);
};

} // namespace

std::unique_ptr<Outsider> hsa_outsider() { return std::make_unique<HsaOutsider>(); }

} // namespace gangway::testing
