#include "tests/simulator/driver/sample_kernels.hpp"

#include <chrono>
#include <thread>

namespace gangway::harness {

using namespace std::chrono_literals;

const std::string sample_ptx = gcc_preamble + R"(
.visible .global .align 4 .u32 numbers[3] = {10, 20, 30};

.visible .entry append(.param .u64 word, .param .u32 digit) {
  .reg .u64 %word; .reg .u32 %digit, %value;
  ld.param.u64 %word, [word]; ld.param.u32 %digit, [digit];
  ld.u32 %value, [%word]; mad.lo.u32 %value, %value, 10, %digit; st.u32 [%word], %value;
  ret;
}
.visible .entry copy_word(.param .u64 to, .param .u64 from) {
  .reg .u64 %to, %from; .reg .u32 %value;
  ld.param.u64 %to, [to]; ld.param.u64 %from, [from];
  ld.u32 %value, [%from]; st.u32 [%to], %value;
  ret;
}
.visible .entry wait_for_host(.param .u64 words) {
  .reg .u64 %words; .reg .u32 %value; .reg .pred %closed;
  ld.param.u64 %words, [words]; st.volatile.u32 [%words+4], 1; membar.sys;
  again: ld.volatile.u32 %value, [%words]; setp.eq.u32 %closed, %value, 0; @%closed bra again;
  ret;
}
.visible .entry rally(.param .u64 word, .param .u32 skipped) {
  .reg .u64 %word; .reg .u32 %skipped, %value, %parity; .reg .pred %p;
  ld.param.u64 %word, [word]; ld.param.u32 %skipped, [skipped];
  again: ld.volatile.u32 %value, [%word]; setp.ge.u32 %p, %value, 4000; @%p ret;
  and.b32 %parity, %value, 1; setp.eq.u32 %p, %parity, %skipped; @%p bra again;
  add.u32 %value, %value, 1; st.volatile.u32 [%word], %value; bra again;
}
.visible .entry give_up() { trap; }
)";

Gate::Gate(const Kernels &kernels, CUstream stream) {
  check(kernels.wait_for_host(stream, words_.device_address()));
  if (!eventually([&] { return words_[1] != 0; })) {
    open();
    throw std::runtime_error("a queued kernel never started");
  }
}

Gate::~Gate() {
  open();
  cuCtxSynchronize();
}

bool is_held_up(CUstream stream) {
  // The first query makes the software driver start whatever it can.
  cuStreamQuery(stream);
  std::this_thread::sleep_for(30ms);
  return cuStreamQuery(stream) == CUDA_ERROR_NOT_READY;
}

} // namespace gangway::harness
