/// Bit fields, byte permutations, and arithmetic through the carry flag.
#include "tests/simulator/ptx/form.hpp"

#include <algorithm>

namespace gangway::instructions {
namespace {

using In = const Operands &;

/// The manual gives a meaning to positions and lengths up to 255.
const std::vector<Bits> places = {0, 1, 7, 8, 31, 32, 33, 63, 64, 65, 200, 255};

Bits bit(Bits word, Bits place) { return word >> place & 1; }

void add_extraction(Forms &forms, Type type) {
  const Bits top = type.bits - 1;
  Form &form = forms.add(text("bfe", type), type, {type, u32, u32}, [=](In in) {
    const Bits fill = type.kind == 's' && in.c != 0 ? bit(in.a, std::min(in.b + in.c - 1, top)) : 0;
    Bits field = 0;
    for (Bits place = 0; place <= top; ++place)
      field |= (place < in.c && in.b + place <= top ? bit(in.a, in.b + place) : fill) << place;
    return field;
  });
  form.values[1] = form.values[2] = places;

  for (const bool as_shift : {false, true})
    forms.add(text(as_shift ? "bfind.shiftamt" : "bfind", type), u32, {type}, [=](In in) -> Wide {
      const Bits sign = type.kind == 's' ? bit(in.a, top) : 0;
      for (Bits above = 0; above <= top; ++above)
        if (bit(in.a, top - above) != sign)
          return as_shift ? above : top - above;
      return -1;
    });
}

/// The two halves of %c are the position and the length.
void add_insertion(Forms &forms, Type type) {
  Form &form = forms.add(
      text("bfi", type), type, {type, type, b64},
      [=](In in) {
        const Bits position = in.c & b32.mask();
        Bits whole = 0;
        for (Bits place = 0; place < static_cast<Bits>(type.bits); ++place) {
          const bool inside = place >= position && place < position + (in.c >> 32);
          whole |= (inside ? bit(in.a, place - position) : bit(in.b, place)) << place;
        }
        return whole;
      },
      text("mov.b64 {%t0,%t1}, %c; bfi", type, " %d, %a, %b, %t0, %t1;"));
  for (const Bits position : places)
    for (const Bits length : places)
      form.values[2].push_back(length << 32 | position);
}

Bits byte_of(In in, Bits index) { return (index < 4 ? in.a : in.b) >> index % 4 * 8 & 0xff; }

void add_permutations(Forms &forms) {
  forms.add("prmt.b32", b32, {b32, b32, b32}, [](In in) {
    Bits word = 0;
    for (Bits to = 0; to < 4; ++to) {
      Bits byte = byte_of(in, in.c >> to * 4 & 7);
      if (bit(in.c, to * 4 + 3) != 0)
        byte = byte < 0x80 ? 0 : 0xff;
      word |= byte << to * 8;
    }
    return word;
  });
  struct Mode {
    const char *name;
    Bits (*from)(Bits to, Bits selector);
  };
  for (const Mode mode :
       {Mode{".f4e", [](Bits to, Bits selector) { return selector + to; }},
        {".b4e", [](Bits to, Bits selector) { return (selector - to) % 8; }},
        {".rc8", [](Bits, Bits selector) { return selector; }},
        {".ecl", [](Bits to, Bits selector) { return std::max(to, selector); }},
        {".ecr", [](Bits to, Bits selector) { return std::min(to, selector); }},
        {".rc16", [](Bits to, Bits selector) { return selector % 2 * 2 + to % 2; }}})
    forms.add(text("prmt.b32", mode.name), b32, {b32, b32, b32}, [=](In in) {
      Bits word = 0;
      for (Bits to = 0; to < 4; ++to)
        word |= byte_of(in, mode.from(to, in.c % 4)) << to * 8;
      return word;
    });
}

/// The flag is set beforehand from the lowest bit of %c, and read afterwards, by instructions of
/// the same kind: the manual does not say that a carry can serve as a borrow.
void add_carrying(Forms &forms, Type type, const std::string &stem, const std::string &part) {
  const bool subtracts = stem == "sub";
  const Type word{'u', type.bits};
  const std::string set_flag =
      text("and.b", static_cast<std::size_t>(type.bits), " %d, %c, 1; ",
           subtracts ? "sub.cc" : "add.cc", word, subtracts ? " %d, 0, %d;" : " %d, %d, -1;");
  const std::string read_flag = text(subtracts ? "subc" : "addc", word, " %d, 0, 0;");
  for (const auto &[reads, writes] : {std::pair{false, true}, {true, false}, {true, true}}) {
    const auto whole = [=, with_flag = reads](In in) {
      const Wide flag = with_flag ? in.c & 1 : 0;
      if (part.empty())
        return subtracts ? Wide{in.a} - in.b - flag : Wide{in.a} + in.b + flag;
      const UnsignedWide product =
          static_cast<UnsignedWide>(type.value(in.a)) * static_cast<UnsignedWide>(type.value(in.b));
      return word.value(static_cast<Bits>(product >> (part == ".hi" ? type.bits : 0))) + in.c +
             flag;
    };
    const std::string name = text(stem, reads ? "c" : "", part, writes ? ".cc" : "", type);
    const std::string code =
        text(set_flag, name, part.empty() ? " %d, %a, %b;" : " %d, %a, %b, %c;");
    forms.add(name, type, {type, type, type}, whole, code);
    forms.add(
        name + "/flag", type, {type, type, type},
        [=, changes = writes](In in) {
          const Wide kept = in.c & 1;
          if (!changes)
            return subtracts ? -kept : kept;
          return whole(in) >> type.bits;
        },
        code + read_flag);
  }
}

} // namespace

void add_bit_forms(Forms &forms) {
  for (const Type type : {u32, s32, u64, s64}) {
    add_extraction(forms, type);
    add_carrying(forms, type, "add", "");
    add_carrying(forms, type, "sub", "");
    add_carrying(forms, type, "mad", ".lo");
    add_carrying(forms, type, "mad", ".hi");
  }
  // As in NVIDIA's mathematical library: scopes between the steps, and results in their sources.
  forms.add(
      "addc.cc.u32/chain", u64, {u64, u64}, [](In in) { return in.a + in.b; },
      "{ mov.b64 {%t0,%t1}, %a; mov.b64 {%t2,%t3}, %b; { add.cc.u32 %t0, %t0, %t2; }"
      "{ .reg .u32 %other; mov.u32 %other, 1; addc.cc.u32 %t3, %t1, %t3; } mov.b64 %d, {%t0,%t3}; "
      "}");
  add_insertion(forms, b32);
  add_insertion(forms, b64);
  add_permutations(forms);
  for (const Type type : {u16, s16, u32, s32, u64, s64})
    forms.add(text("sad", type), type, {type, type, type}, [=](In in) {
      const Wide difference = type.value(in.a) - type.value(in.b);
      return (difference < 0 ? -difference : difference) + in.c;
    });
}

} // namespace gangway::instructions
