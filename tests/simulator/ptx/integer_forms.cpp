/// Integer arithmetic, logic, shifts and moves.
#include "tests/simulator/ptx/form.hpp"

#include <algorithm>

namespace gangway::instructions {
namespace {

using In = const Operands &;

const std::vector<Bits> shift_amounts = {0,  1,  7,  15, 16,  17,      31,         32,
                                         33, 63, 64, 65, 256, 0x10001, 0x80000000, 0xffffffff};

/// Multiplies without overflow: the low 128 bits are right for either signedness.
UnsignedWide full_product(Type type, In in) {
  return static_cast<UnsignedWide>(type.value(in.a)) * static_cast<UnsignedWide>(type.value(in.b));
}

void add_products(Forms &forms, Type type) {
  struct Part {
    const char *name;
    int shift;
    Type result;
  };
  const Type doubled{type.kind, type.bits * 2};
  for (const Part part : {Part{".lo", 0, type}, {".hi", type.bits, type}, {".wide", 0, doubled}}) {
    if (part.result.bits > 64)
      continue;
    const auto kept = [=](In in) {
      return static_cast<Bits>(full_product(type, in) >> part.shift);
    };
    forms.add(text("mul", part.name, type), part.result, {type, type}, kept);
    forms.add(text("mad", part.name, type), part.result, {type, type, part.result},
              [=](In in) { return kept(in) + in.c; });
  }
}

void add_arithmetic(Forms &forms, Type type) {
  const auto binary = [&](const char *opcode, Expected (*rule)(Wide, Wide, Type)) {
    forms.add(text(opcode, type), type, {type, type},
              [=](In in) { return rule(type.value(in.a), type.value(in.b), type); });
  };
  binary("add", [](Wide a, Wide b, Type) -> Expected { return a + b; });
  binary("sub", [](Wide a, Wide b, Type) -> Expected { return a - b; });
  binary("min", [](Wide a, Wide b, Type) -> Expected { return std::min(a, b); });
  binary("max", [](Wide a, Wide b, Type) -> Expected { return std::max(a, b); });
  // Division by zero and the one quotient that overflows still run: they must not stop the kernel.
  binary("div", [](Wide a, Wide b, Type of) {
    return b == 0 || a / b > of.highest() ? unspecified : Expected(a / b);
  });
  // The manual leaves the sign of a remainder to the machine. Compilers use rem for C's %, and so
  // rely on a quotient that is rounded towards zero.
  binary("rem", [](Wide a, Wide b, Type of) {
    return b == 0 || a / b > of.highest() ? unspecified : Expected(a % b);
  });
  add_products(forms, type);
  if (type.kind != 's')
    return;
  forms.add(text("neg", type), type, {type}, [=](In in) { return -type.value(in.a); });
  forms.add(text("abs", type), type, {type},
            [=](In in) { return std::max(type.value(in.a), -type.value(in.a)); });
  if (type == s32) {
    binary("add.sat", [](Wide a, Wide b, Type of) -> Expected { return of.clamp(a + b); });
    binary("sub.sat", [](Wide a, Wide b, Type of) -> Expected { return of.clamp(a - b); });
  }
}

void add_logic(Forms &forms) {
  for (const Type type : {pred, b16, b32, b64}) {
    forms.add(text("and", type), type, {type, type}, [](In in) { return in.a & in.b; });
    forms.add(text("or", type), type, {type, type}, [](In in) { return in.a | in.b; });
    forms.add(text("xor", type), type, {type, type}, [](In in) { return in.a ^ in.b; });
    forms.add(text("not", type), type, {type}, [](In in) { return ~in.a; });
    if (type != pred)
      forms.add(text("cnot", type), type, {type}, [](In in) { return in.a == 0; });
  }
}

void add_bit_counts(Forms &forms, Type type) {
  forms.add(text("popc", type), u32, {type}, [](In in) {
    int count = 0;
    for (Bits rest = in.a; rest != 0; rest /= 2)
      count += static_cast<int>(rest % 2);
    return count;
  });
  forms.add(text("clz", type), u32, {type}, [=](In in) {
    int count = type.bits;
    for (Bits rest = in.a; rest != 0; rest /= 2)
      --count;
    return count;
  });
  forms.add(text("brev", type), type, {type}, [=](In in) {
    Bits reversed = 0;
    for (int place = 0; place < type.bits; ++place)
      reversed = reversed * 2 + (in.a >> place & 1);
    return reversed;
  });
}

void add_shifts(Forms &forms) {
  for (const Type type : {b16, b32, b64, u16, u32, u64, s16, s32, s64}) {
    const auto amount = [=](In in) { return std::min<Bits>(in.b, type.bits); };
    forms
        .add(text("shr", type), type, {type, u32},
             [=](In in) { return type.value(in.a) >> amount(in); })
        .values[1] = shift_amounts;
    if (type.kind == 'b')
      forms
          .add(text("shl", type), type, {type, u32},
               [=](In in) { return static_cast<Bits>(UnsignedWide{in.a} << amount(in)); })
          .values[1] = shift_amounts;
  }
  for (const bool left : {true, false})
    for (const bool wrap : {true, false})
      forms
          .add(text("shf", left ? ".l" : ".r", wrap ? ".wrap" : ".clamp", b32), b32,
               {b32, b32, u32},
               [=](In in) {
                 const Bits amount = wrap ? in.c % 32 : std::min<Bits>(in.c, 32);
                 const Bits joined = in.b << 32 | in.a;
                 return left ? joined << amount >> 32 : joined >> amount;
               })
          .values[2] = shift_amounts;
}

/// GCC uses the scalar video instructions for three-operand sums.
void add_video(Forms &forms) {
  for (const Type type : {u32, s32}) {
    forms.add(text("vadd", type, type, type, ".add"), type, {type, type, type},
              [](In in) { return in.a + in.b + in.c; });
    forms.add(text("vsub", type, type, type, ".add"), type, {type, type, type},
              [](In in) { return in.a - in.b + in.c; });
  }
}

void add_moves(Forms &forms) {
  const auto same = [](In in) { return in.a; };
  for (const Type type : {pred, b16, b32, b64, u16, u32, u64, s16, s32, s64, f32, f64}) {
    forms.add(text("mov", type), type, {type}, same);
    if (type != pred)
      forms.add(text("selp", type), type, {type, type, pred},
                [](In in) { return in.c != 0 ? in.a : in.b; });
  }
  for (const auto &[number, floating] : {std::pair{u32, f32}, std::pair{u64, f64}}) {
    const Type bits{'b', number.bits};
    forms.add(text("mov", bits, "/to_float"), floating, {number}, same);
    forms.add(text("mov", bits, "/from_float"), number, {floating}, same);
    // GCC keeps vectors in vector registers, and names their elements.
    const std::string vectors = text("{ .reg .v2", number, " %one, %two;\n");
    forms.add(
        text("mov.v2", number), number, {number, number}, [](In in) { return in.a - in.b; },
        text(vectors, "mov", number, " %one.x, %a; mov", number, " %one.y, %b; mov.v2", number,
             " %two, %one; mov", number, " %d, %two.x; mov", number, " %b, %two.y; sub", number,
             " %d, %d, %b; }"));
    forms.add(
        text("mov.v2", number, "/constants"), number, {number}, [](In in) { return in.a * 4 - 7; },
        text(vectors, "mov.v2", number, " %one, { 4,-7 }; mov", number, " %d, %one.x; mul.lo",
             number, " %d, %d, %a; mov", number, " %a, %one.y; add", number, " %d, %d, %a; }"));
  }
  forms.add(
      "mov.b64/pack", b64, {b32, b32}, [](In in) { return in.b << 32 | in.a; },
      "mov.b64 %d, {%a,%b};");
  forms.add(
      "mov.b32/pack", b32, {b16, b16}, [](In in) { return in.b << 16 | in.a; },
      "mov.b32 %d, {%a,%b};");
  forms.add(
      "mov.b64/from_a_vector_register", f64, {b32, b32}, [](In in) { return in.b << 32 | in.a; },
      "{ .reg .v2 .u32 %both; mov.u32 %both.x, %a; mov.u32 %both.y, %b; mov.b64 %d, %both; }");
  forms.add(
      "mov.b64/to_a_vector_register", u32, {f64}, [](In in) { return in.a - (in.a >> 32); },
      "{ .reg .v2 .u32 %both; mov.b64 %both, %a; sub.u32 %d, %both.x, %both.y; }");
  forms.add("mov.b64/unpack_low", b32, {b64}, same, "mov.b64 {%d,%t0}, %a;");
  forms.add(
      "mov.b64/unpack_high", b32, {f64}, [](In in) { return in.a >> 32; }, "mov.b64 {%t0,%d}, %a;");
  forms.add(
      "mov.b32/unpack_high", b16, {b32}, [](In in) { return in.a >> 16; }, "mov.b32 {%h0,%d}, %a;");
}

void add_immediates(Forms &forms) {
  struct Literal {
    const char *name;
    Type type;
    const char *spelling;
    Bits value;
  };
  for (const Literal &literal : {Literal{"negative", u16, "-32768", 0x8000},
                                 {"negative", u32, "-5", 0xfffffffb},
                                 {"negative", u64, "-5", 0xfffffffffffffffb},
                                 {"lowest", u64, "-9223372036854775808", 0x8000000000000000},
                                 {"highest", u64, "18446744073709551615", 0xffffffffffffffff},
                                 {"hexadecimal", u32, "0xDeadBeef", 0xdeadbeef},
                                 {"octal", u32, "017", 15},
                                 {"binary", u32, "0b1010", 10},
                                 {"suffixed", u32, "12U", 12}})
    forms.add(
        text("add", literal.type, "/", literal.name), literal.type, {literal.type},
        [=](In in) { return in.a + literal.value; },
        text("add", literal.type, " %d, %a, ", literal.spelling, ";"));
  forms.add(
      "sub.u32/constant_first", u32, {u32}, [](In in) { return 9 - in.a; }, "sub.u32 %d,9,%a;");
  forms.add(
      "div.s32/negative", s32, {s32}, [](In in) { return s32.value(in.a) / -3; },
      "div.s32 %d,%a,-3;");
  forms.add(
      "mul.wide.s32/negative", s64, {s32}, [](In in) { return s32.value(in.a) * -3; },
      "mul.wide.s32 %d,%a,-3;");
  forms.add(
      "mul.wide.u32/negative", u64, {u32}, [](In in) { return in.a * 0xfffffffd; },
      "mul.wide.u32 %d,%a,-3;");
  forms.add(
      "setp.gt.u16/negative", pred, {u16}, [](In in) { return in.a > 0xfffd; },
      "setp.gt.u16 %d,%a,-3;");
  forms.add(
      "setp.eq.u32/negative", pred, {u32}, [](In in) { return in.a == 0xffffffff; },
      "setp.eq.u32 %d,%a,-1;");
  forms.add(
      "selp.u64/constants", u64, {pred}, [](In in) { return in.a != 0 ? -1 : 0; },
      "selp.u64 %d,-1,0,%a;");
  forms.add("setp.eq.u32/constants", pred, {}, [](In) { return 0; }, "setp.eq.u32 %d,1,0;");
  forms.add("mov.pred/constant", pred, {}, [](In) { return 0; }, "mov.pred %d,0;");
  forms.add("mov.f32/constant", f32, {}, [](In) { return 0xbfc00001; }, "mov.f32 %d,0fbfc00001;");
  forms.add(
      "mov.f64/constant", f64, {}, [](In) { return 0x3ff8000000000001; },
      "mov.f64 %d,0d3FF8000000000001;");
  forms.add("mov.f32/decimal", f32, {}, [](In) { return 0xbfc00000; }, "mov.f32 %d,-1.5;");
  forms.add(
      "mov.f64/decimal", f64, {}, [](In) { return 0x3fb999999999999a; }, "mov.f64 %d,1.0e-1;");
  forms.add(
      "mov.f32/double_constant", f32, {}, [](In) { return 0x3fc00000; },
      "mov.f32 %d,0d3ff8000000000000;");
}

} // namespace

void add_integer_forms(Forms &forms) {
  for (const Type type : {u16, u32, u64, s16, s32, s64})
    add_arithmetic(forms, type);
  add_logic(forms);
  add_bit_counts(forms, b32);
  add_bit_counts(forms, b64);
  add_shifts(forms);
  add_video(forms);
  add_moves(forms);
  add_immediates(forms);
}

} // namespace gangway::instructions
