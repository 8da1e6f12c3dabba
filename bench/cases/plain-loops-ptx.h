// The plain loops as a CUDA programmer would write them, in PTX. Neighbouring threads take
// neighbouring elements, a grid of any size strides over the square, and a reduction makes one
// atomic operation for each block. A block has 256 threads.
#pragma once

// clang-format off

/// Starts a kernel. The squares a, b and c lie one behind the other.
#define KERNEL(name) \
  ".visible .entry " #name "(.param .u64 squares, .param .u64 totals, .param .u32 side,\n" \
  "    .param .f64 factor) {\n" \
  "  .reg .u32 %thread, %i, %step, %side, %count, %r<3>; .reg .pred %p;\n" \
  "  .reg .b64 %squares, %totals, %bytes, %row, %a, %b, %c, %at, %s, %x<4>, %total<4>;\n" \
  "  .shared .align 8 .f64 of_warps[32];\n" \
  "  ld.param.u64 %squares, [squares]; ld.param.u64 %totals, [totals];\n" \
  "  ld.param.u32 %side, [side]; ld.param.f64 %s, [factor];\n" \
  "  mul.lo.u32 %count, %side, %side; mul.wide.u32 %bytes, %count, 8;\n" \
  "  mul.wide.u32 %row, %side, 8; mov.u32 %thread, %tid.x;\n" \
  "  mov.u32 %i, %ctaid.x; mad.lo.u32 %i, %i, 256, %thread;\n" \
  "  mov.u32 %step, %nctaid.x; mul.lo.u32 %step, %step, 256;\n"
#define END_KERNEL "  ret;\n}\n"

/// In `body`, %a, %b and %c point at the thread's element.
#define FOR_EACH_ELEMENT(body) \
  "  setp.ge.u32 %p, %i, %count; @%p bra done;\n" \
  "again:\n" \
  "  mad.wide.u32 %a, %i, 8, %squares; add.u64 %b, %a, %bytes; add.u64 %c, %b, %bytes;\n" \
  body \
  "next:\n" \
  "  add.u32 %i, %i, %step; setp.lt.u32 %p, %i, %count; @%p bra again;\n" \
  "done:\n"

/// Skips an element on the edge. Otherwise %x0 is the element of b, and %x1 its neighbours' sum.
#define LOAD_NEIGHBOURS \
  "  div.u32 %r0, %i, %side; mul.lo.u32 %r1, %r0, %side; sub.u32 %r1, %i, %r1;\n" \
  "  sub.u32 %r0, %r0, 1; sub.u32 %r1, %r1, 1; max.u32 %r0, %r0, %r1; sub.u32 %r1, %side, 2;\n" \
  "  setp.ge.u32 %p, %r0, %r1; @%p bra next;\n" \
  "  ld.global.nc.f64 %x0, [%b]; sub.u64 %at, %b, %row; ld.global.nc.f64 %x1, [%at];\n" \
  "  add.u64 %at, %b, %row; ld.global.nc.f64 %x2, [%at]; add.f64 %x1, %x1, %x2;\n" \
  "  ld.global.nc.f64 %x2, [%b+-8]; add.f64 %x1, %x1, %x2;\n" \
  "  ld.global.nc.f64 %x2, [%b+8]; add.f64 %x1, %x1, %x2;\n"

#define LOAD_B_AND_C "  ld.global.nc.f64 %x0, [%b]; ld.global.nc.f64 %x1, [%c];\n"

#define BUTTERFLY(operation, distance) \
  "  mov.b64 {%r0, %r1}, %x0; shfl.sync.bfly.b32 %r0, %r0, " #distance ", 31, 0xffffffff;\n" \
  "  shfl.sync.bfly.b32 %r1, %r1, " #distance ", 31, 0xffffffff; mov.b64 %x1, {%r0, %r1};\n" \
  "  " #operation ".f64 %x0, %x0, %x1;\n"
#define AMONG_8_LANES(operation) \
  BUTTERFLY(operation, 4) BUTTERFLY(operation, 2) BUTTERFLY(operation, 1)

/// Merges the block's %total`field` into that field of struct Totals. No atomic operation gives the
/// least or most of doubles, but those that are not negative are ordered as their bits are: `u64`.
#define REDUCE(field, operation, atomic_type) \
  "  mov.b64 %x0, %total" #field ";\n" \
  BUTTERFLY(operation, 16) BUTTERFLY(operation, 8) AMONG_8_LANES(operation) \
  "  mov.u32 %r2, " #field "; mov.u64 %at, of_warps; mad.wide.u32 %at, %r2, 64, %at;\n" \
  "  shr.u32 %r0, %thread, 5; mad.wide.u32 %x2, %r0, 8, %at; and.b32 %r0, %thread, 31;\n" \
  "  setp.eq.u32 %p, %r0, 0; @%p st.shared.f64 [%x2], %x0; bar.sync 0;\n" \
  "  and.b32 %r0, %thread, 7; mad.wide.u32 %x2, %r0, 8, %at; ld.shared.f64 %x0, [%x2];\n" \
  AMONG_8_LANES(operation) \
  "  mad.wide.u32 %at, %r2, 8, %totals; setp.eq.u32 %p, %thread, 0;\n" \
  "  @%p red.global." #operation "." #atomic_type " [%at], %x0;\n"

/// One step of Horner's rule, for a polynomial %y in %t.
#define TERM(coefficient) "    fma.rn.f64 %y, %y, %t, " #coefficient ";\n"

/// %x2 = exp(-%x0), as 2^k exp(t) with Taylor's series for t. The result must be a normal number.
#define EXP_OF_MINUS_X0 \
  "  { .reg .b64 %k, %t, %y; neg.f64 %t, %x0;\n" \
  "    mul.f64 %k, %t, 1.4426950408889634; cvt.rni.f64.f64 %k, %k;\n" \
  "    fma.rn.f64 %t, %k, -0.6931471805599453, %t;\n" \
  "    fma.rn.f64 %t, %k, -2.3190468138462996e-17, %t; mov.f64 %y, 2.08767569878681e-9;\n" \
  TERM(2.505210838544172e-8) TERM(2.755731922398589e-7) TERM(2.7557319223985893e-6) \
  TERM(2.48015873015873e-5) TERM(1.984126984126984e-4) TERM(1.388888888888889e-3) \
  TERM(8.333333333333333e-3) TERM(4.1666666666666664e-2) TERM(0.16666666666666666) \
  TERM(0.5) TERM(1.0) TERM(1.0) \
  "    cvt.rzi.s64.f64 %k, %k; shl.b64 %k, %k, 52; add.s64 %x2, %y, %k; }\n"

/// %x3 = log(%x1), as k log(2) + 2 atanh(u), where %x1 = 2^k m and u = (m - 1) / (m + 1). The
/// argument must be a positive, normal number. The constant is the bits of the root of 1/2.
#define LOG_OF_X1 \
  "  { .reg .b64 %k, %m, %u, %t, %y; sub.s64 %k, %x1, 0x3fe6a09e667f3bcd; shr.s64 %k, %k, 52;\n" \
  "    shl.b64 %m, %k, 52; sub.s64 %m, %x1, %m; cvt.rn.f64.s64 %k, %k;\n" \
  "    sub.f64 %u, %m, 1.0; add.f64 %m, %m, 1.0; div.rn.f64 %u, %u, %m; mul.f64 %t, %u, %u;\n" \
  "    mov.f64 %y, 0.10526315789473684;\n" \
  TERM(0.11764705882352941) TERM(0.13333333333333333) TERM(0.15384615384615385) \
  TERM(0.18181818181818182) TERM(0.2222222222222222) TERM(0.2857142857142857) \
  TERM(0.4) TERM(0.6666666666666666) TERM(2.0) \
  "    mul.f64 %y, %y, %u; fma.rn.f64 %x3, %k, 0.6931471805599453, %y; }\n"

static const char plain_loops_ptx[] =
  ".version 6.0\n.target sm_60\n.address_size 64\n"

  KERNEL(triad)
  FOR_EACH_ELEMENT(LOAD_B_AND_C "  fma.rn.f64 %x0, %s, %x1, %x0; st.global.f64 [%a], %x0;\n")
  END_KERNEL

  KERNEL(dot)
  "  mov.f64 %total0, 0.0;\n"
  FOR_EACH_ELEMENT(LOAD_B_AND_C "  fma.rn.f64 %total0, %x0, %x1, %total0;\n")
  REDUCE(0, add, f64)
  END_KERNEL

  KERNEL(stencil)
  FOR_EACH_ELEMENT(LOAD_NEIGHBOURS
    "  fma.rn.f64 %x1, %x0, -4.0, %x1; fma.rn.f64 %x1, %s, %x1, %x0; st.global.f64 [%a], %x1;\n")
  END_KERNEL

  KERNEL(jacobi)
  "  mov.f64 %total3, 0.0;\n"
  FOR_EACH_ELEMENT(LOAD_NEIGHBOURS
    "  add.f64 %x1, %x1, %s; mul.f64 %x1, %x1, 0.25; st.global.f64 [%a], %x1;\n"
    "  sub.f64 %x1, %x1, %x0; abs.f64 %x1, %x1; max.f64 %total3, %total3, %x1;\n")
  REDUCE(3, max, u64)
  END_KERNEL

  KERNEL(reductions)
  "  mov.f64 %total0, 0.0; mov.f64 %total1, 0.0;\n"
  "  mov.f64 %total2, 0d7FF0000000000000; mov.f64 %total3, 0.0;\n"
  FOR_EACH_ELEMENT(
    "  ld.global.nc.f64 %x0, [%b]; add.f64 %total0, %total0, %x0;\n"
    "  fma.rn.f64 %total1, %x0, %x0, %total1;\n"
    "  min.f64 %total2, %total2, %x0; max.f64 %total3, %total3, %x0;\n")
  REDUCE(0, add, f64) REDUCE(1, add, f64) REDUCE(2, min, u64) REDUCE(3, max, u64)
  END_KERNEL

  KERNEL(libm)
  FOR_EACH_ELEMENT(LOAD_B_AND_C EXP_OF_MINUS_X0 LOG_OF_X1
    "  max.f64 %x0, %x0, %x1; sqrt.rn.f64 %x0, %x0; add.f64 %x2, %x2, %x3;\n"
    "  add.f64 %x0, %x2, %x0; mul.f64 %x0, %s, %x0; st.global.f64 [%a], %x0;\n")
  END_KERNEL;

// clang-format on
