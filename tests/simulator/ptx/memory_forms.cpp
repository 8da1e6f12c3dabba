/// Loads, stores, atomics and address conversions, in every state space.
#include "tests/simulator/ptx/exact.hpp"

#include <algorithm>

namespace gangway::instructions {
namespace {

using In = const Operands &;

constexpr Type memory_types[] = {b8, b16, b32, b64, u8, u16, u32, u64, s8, s16, s32, s64, f32, f64};

/// A state space, named by the instruction or reached through a generic address.
struct Place {
  const char *space;
  bool generic;

  std::string qualifier() const { return generic ? "" : space; }
  /// Generic forms have one test for each space.
  std::string variant() const { return generic ? text("/to_", space + 1) : ""; }
  Cell cell() const { return {space, generic}; }
};

constexpr Place places[] = {{".global", false}, {".shared", false}, {".local", false},
                            {".global", true},  {".shared", true},  {".local", true}};

Type register_for(Type type) { return type.bits == 8 ? Type{type.kind, 32} : type; }

/// The element at the top of a 64-bit word shows a wrong width, offset or byte order.
std::size_t top_offset(Type type) { return 8 - type.bits / 8; }

void add_scalars(Forms &forms, Place place, Type type) {
  const std::string space = place.qualifier();
  const std::string address = text("[%cell+", 8 + top_offset(type), "]");
  const std::string load =
      text("st", space, ".u64 [%cell+8], %a; ld", space, type, " %d, ", address, ";");
  const auto loaded = [=](In in) { return type.value(in.a >> (64 - type.bits)); };
  forms.add(text("ld", space, type, place.variant()), register_for(type), {u64}, loaded, load)
      .cell = place.cell();
  if (type.bits < 64 && (type.kind == 'u' || type.kind == 's'))
    forms.add(text("ld", space, type, place.variant(), "/wide_register"), b64, {u64}, loaded, load)
        .cell = place.cell();

  // The second element of the word, if it has two: its neighbours must stay as they were.
  const std::size_t offset = type.bits / 8 % 8;
  const Bits field = type.mask() << offset * 8;
  forms
      .add(
          text("st", space, type, place.variant()), u64, {register_for(type), u64},
          [=](In in) { return (in.b & ~field) | (in.a << offset * 8 & field); },
          text("st", space, ".u64 [%cell], %b; st", space, type, " [%cell+", offset, "], %a; ld",
               space, ".u64 %d, [%cell];"))
      .cell = place.cell();
}

void add_vectors(Forms &forms, Place place) {
  struct Vector {
    const char *length;
    Type element;
    const char *registers;
    const char *reversed;
  };
  for (const Vector &vector : {Vector{".v2", u32, "{%t0,%t1}", "{%t1,%t0}"},
                               {".v2", f32, "{%t0,%t1}", "{%t1,%t0}"},
                               {".v2", u64, "{%w0,%w1}", "{%w1,%w0}"},
                               {".v2", f64, "{%w0,%w1}", "{%w1,%w0}"},
                               {".v4", u16, "{%h0,%h1,%h2,%h3}", "{%h3,%h2,%h1,%h0}"},
                               {".v4", u32, "{%t0,%t1,%t2,%t3}", "{%t3,%t2,%t1,%t0}"},
                               {".v4", f32, "{%t0,%t1,%t2,%t3}", "{%t3,%t2,%t1,%t0}"}}) {
    const std::string space = place.qualifier();
    const std::string form = text(space, vector.length, vector.element);
    const int bits = vector.element.bits;
    const int count = vector.length[2] - '0';
    // Memory holds a, b, 0, 0. The vector is copied onto the zeros, and the two words compared.
    const auto copy = [&](const std::string &through) {
      return text("st", space, ".u64 [%cell], %a; st", space, ".u64 [%cell+8], %b; st", space,
                  ".u64 [%cell+24], 0; ", through, " ld", space, ".u64 %w2, [%cell+16]; ld", space,
                  ".u64 %w3, [%cell+24]; mad.lo.u64 %d, %w3, 3, %w2;");
    };
    const auto rule = [=](bool reverse) {
      return [=](In in) {
        const UnsignedWide before = UnsignedWide{in.b} << 64 | in.a;
        UnsignedWide after = 0;
        for (int index = 0; index < count; ++index)
          after |= (before >> index * bits & vector.element.mask())
                   << (reverse ? count - 1 - index : index) * bits;
        return static_cast<Bits>(after >> 64) * 3 + static_cast<Bits>(after);
      };
    };
    forms
        .add(text("ld", form, place.variant()), u64, {u64, u64}, rule(true),
             copy(text("ld", form, " ", vector.registers, ", [%cell]; st", form, " [%cell+16], ",
                       vector.reversed, ";")))
        .cell = place.cell();
    forms
        .add(text("st", form, place.variant()), u64, {u64, u64}, rule(false),
             text("{ .reg ", vector.length, vector.element, " %all;\n",
                  copy(text("ld", form, " %all, [%cell]; st", form, " [%cell+16], %all;")), " }"))
        .cell = place.cell();
  }
}

void add_qualified(Forms &forms) {
  const auto same = [](In in) { return in.a; };
  for (const char *load : {"ld.cg", "ld.ca", "ld.cv", "ld.global.cg", "ld.volatile",
                           "ld.volatile.global", "ld.relaxed.gpu", "ld.acquire.sys"})
    forms
        .add(text(load, s32), s32, {s32}, same,
             text("st.s32 [%cell], %a; ", load, ".s32 %d, [%cell];"))
        .cell = {".global", true};
  for (const char *store : {"st.cg", "st.wb", "st.volatile", "st.relaxed.gpu", "st.release.sys"})
    forms
        .add(text(store, s32), s32, {s32}, same,
             text(store, ".s32 [%cell], %a; ld.s32 %d, [%cell];"))
        .cell = {".global", true};
  for (const Place place : {Place{".global", true}, {".global", false}, {".shared", false}})
    for (const Type type : {u8, u16, u32, u64, f32}) {
      const std::string form = text(".volatile", place.qualifier(), type);
      const std::string code = text("st", form, " [%cell], %a; ld", form, " %d, [%cell];");
      forms
          .add(
              text("ld", form, "/after_a_volatile_store"), register_for(type), {register_for(type)},
              [=](In in) { return in.a & type.mask(); }, code)
          .cell = place.cell();
    }
  const std::string constants = ".global .align 16 .u64 steady[2] = {0x1111222233334444, 7};\n";
  for (const Type type : {u16, u64, f64})
    forms
        .add(
            text("ld.global.nc", type), type, {}, [](In) { return 0x1111222233334444; },
            text("ld.global.nc", type, " %d, [steady];"))
        .declarations = constants;
  forms
      .add(
          "ld.global.nc.v2.f64", u64, {}, [](In) { return 0x1111222233334444 - 7; },
          "ld.global.nc.v2.f64 {%w0,%w1}, [steady]; sub.u64 %d, %w0, %w1;")
      .declarations = constants;
  for (const char *fence : {"membar.cta", "membar.gl", "membar.sys"})
    forms
        .add(text(fence, "/keeps_values"), u32, {u32}, same,
             text("st.u32 [%cell], %a; ", fence, "; ld.u32 %d, [%cell];"))
        .cell = {".global", true};
  forms
      .add(
          "ld.global.nc.u32", u32, {}, [](In) { return 22; },
          "ld.global.nc.u32 %d, [unchanging+4];")
      .declarations = ".global .align 4 .u32 unchanging[2] = {11,22};\n";
  forms
      .add("ld.u32/negative_offset", u32, {u32}, same,
           "st.u32 [%cell+4], %a; add.u64 %w0, %cell, 16; ld.u32 %d, [%w0+-12];")
      .cell = {".global", true};
  forms
      .add(
          "st.u16/constant", u32, {u32}, [](In in) { return in.a | 0xffff0000; },
          "st.u32 [%cell], %a; st.u16 [%cell+2], -1; ld.u32 %d, [%cell];")
      .cell = {".global", true};
}

void add_constants(Forms &forms, Type type) {
  static constexpr Bits table[] = {0x8091a2b3c4d5e6f7, 0x7f6e5d4c3b2a1908, 0xffffffffffffffff, 0};
  const auto add = [&](const std::string &name, const char *take_address) {
    Form &form = forms.add(
        name, register_for(type), {u64},
        [=](In in) { return type.value(table[in.a / 8] >> (64 - type.bits)); },
        text(take_address, ".u64 %w0, table; add.u64 %w0, %w0, %a; ", opcode_of(name), " %d, [%w0+",
             top_offset(type), "];"));
    form.values[0] = {0, 8, 16, 24};
    form.declarations =
        text(".const .align 8 .u64 table[4] = {", table[0], ",", table[1], ",-1};\n");
  };
  add(text("ld.const", type), "mov");
  add(text("ld", type, "/to_const"), "cvta.const");
}

/// The value goes into a function as an argument and comes back as its result.
void add_parameters(Forms &forms, Type type) {
  const std::string function = "echo_" + type.name().substr(1);
  for (const char *opcode : {"ld.param", "st.param"})
    forms
        .add(
            text(opcode, type), type, {type}, [](In in) { return in.a; },
            text("{ .param ", type, " argument; .param ", type, " result; st.param", type,
                 " [argument], %a; call (result), ", function, ", (argument); ld.param", type,
                 " %d, [result]; }"))
        .declarations =
        text(".func (.param ", type, " out) ", function, " (.param ", type, " in) { .reg ", type,
             " %v; ld.param", type, " %v, [in]; st.param", type, " [out], %v; ret; }\n");
}

struct Atomic {
  const char *name;
  std::vector<Type> types;
  /// The new content of memory, which held a.
  Wide (*update)(Wide a, Wide b, Wide c);
};

void add_atomic(Forms &forms, Place place, const std::string &operation, Type type,
                const Rule &rule) {
  const std::string space = place.qualifier();
  const std::string opcode = text("atom", space, operation, type);
  const bool swaps = operation == ".cas";
  const auto add = [&](const std::string &name, const Rule &expected, const std::string &code) {
    Form &form = forms.add(name, type, std::vector(swaps ? 3 : 2, type), expected,
                           text("st", space, type, " [%cell], %a; ", code));
    form.cell = {place.space, place.generic, true};
    if (swaps)
      form.extra_cases = {{5, 5, 6}, {type.mask(), type.mask(), 0}, {type.top_bit() | 5, 5, 6}};
  };
  const std::string update = text(opcode, " %d, [%cell], %b", swaps ? ", %c;" : ";");
  const std::string read_back = text(" ld", space, type, " %d, [%cell];");
  add(opcode + place.variant(), rule, update + read_back);
  add(opcode + place.variant() + "/old_value", [](In in) { return in.a; }, update);
  if (!swaps && operation != ".exch") {
    const std::string reduction = text("red", space, operation, type);
    add(reduction + place.variant(), rule, text(reduction, " [%cell], %b;", read_back));
  }
  // GCC stores atomically with an exchange whose result goes nowhere.
  if (operation == ".exch")
    add(opcode + place.variant() + "/sink", rule, text(opcode, " _, [%cell], %b;", read_back));
}

void add_atomics(Forms &forms, Place place) {
  const std::vector<Atomic> atomics = {
      {".add", {u32, s32, u64}, [](Wide a, Wide b, Wide) { return a + b; }},
      {".inc", {u32}, [](Wide a, Wide b, Wide) { return a >= b ? 0 : a + 1; }},
      {".dec", {u32}, [](Wide a, Wide b, Wide) { return a == 0 || a > b ? b : a - 1; }},
      {".min", {u32, s32, u64, s64}, [](Wide a, Wide b, Wide) { return std::min(a, b); }},
      {".max", {u32, s32, u64, s64}, [](Wide a, Wide b, Wide) { return std::max(a, b); }},
      {".and", {b32, b64}, [](Wide a, Wide b, Wide) { return a & b; }},
      {".or", {b32, b64}, [](Wide a, Wide b, Wide) { return a | b; }},
      {".xor", {b32, b64}, [](Wide a, Wide b, Wide) { return a ^ b; }},
      {".exch", {b32, b64}, [](Wide, Wide b, Wide) { return b; }},
      {".cas", {b32, b64}, [](Wide a, Wide b, Wide c) { return a == b ? c : a; }}};
  for (const Atomic &atomic : atomics)
    for (const Type type : atomic.types)
      add_atomic(forms, place, atomic.name, type, [type, update = atomic.update](In in) {
        return update(type.value(in.a), type.value(in.b), type.value(in.c));
      });
  // Single precision flushes subnormal numbers in global memory, but not in shared memory.
  const Modifiers modifiers{Rounding::nearest, std::string(place.space) == ".global"};
  for (const Type type : {f32, f64})
    add_atomic(forms, place, ".add", type, [=](In in) {
      return modifiers.result(type, sum(modifiers.operand(type, in.a),
                                        modifiers.operand(type, in.b), Rounding::nearest));
    });
}

void add_address_conversions(Forms &forms) {
  const auto same = [](In in) { return in.a; };
  for (const std::string space : {".global", ".shared", ".local"}) {
    forms
        .add(text("cvta", space, u64), u32, {u32}, same,
             text("st", space, ".u32 [%cell+4], %a; cvta", space,
                  ".u64 %w0, %cell; ld.u32 %d, [%w0+4];"))
        .cell = {space, false};
    forms
        .add(text("cvta.to", space, u64), u32, {u32}, same,
             text("st.u32 [%cell+4], %a; cvta.to", space, ".u64 %w0, %cell; ld", space,
                  ".u32 %d, [%w0+4];"))
        .cell = {space, true};
    for (const std::string asked : {".global", ".shared", ".local"})
      forms
          .add(
              text("isspacep", asked, "/of_", space.substr(1)), pred, {u64},
              [holds = asked == space](In) { return holds; },
              text("and.b64 %w0, %a, 31; add.u64 %w0, %w0, %cell; isspacep", asked, " %d, %w0;"))
          .cell = {space, true};
  }
  const std::string pair = ".const .align 4 .u32 pair[2] = {11,22};\n";
  forms
      .add(
          "cvta.const.u64", u32, {}, [](In) { return 22; },
          "cvta.const.u64 %w0, pair+4; ld.u32 %d, [%w0];")
      .declarations = pair;
  forms
      .add(
          "cvta.to.const.u64", u32, {}, [](In) { return 22; },
          "cvta.const.u64 %w0, pair; cvta.to.const.u64 %w0, %w0; ld.const.u32 %d, [%w0+4];")
      .declarations = pair;
  forms.add(
           "isspacep.const", pred, {}, [](In) { return 0; }, "isspacep.const %d, %cell;")
      .cell = {".shared", true};
  forms
      .add(
          "isspacep.const/of_const", u32, {}, [](In) { return 7; },
          "cvta.const.u64 %w0, pair; isspacep.const %q0, %w0; selp.u32 %d, 7, 8, %q0;")
      .declarations = pair;
}

} // namespace

void add_memory_forms(Forms &forms) {
  for (const Place place : places) {
    for (const Type type : memory_types)
      add_scalars(forms, place, type);
    add_vectors(forms, place);
    if (std::string(place.space) != ".local")
      add_atomics(forms, place);
  }
  for (const Type type : memory_types) {
    add_constants(forms, type);
    if (type.bits >= 32)
      add_parameters(forms, type);
  }
  add_qualified(forms);
  add_address_conversions(forms);
}

} // namespace gangway::instructions
