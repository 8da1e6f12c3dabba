/// The table of instruction forms. A form is a few PTX statements that compute %d from %a, %b and
/// %c, with a rule, taken from the PTX ISA manual, that says what %d must be.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

namespace gangway::instructions {

using Bits = std::uint64_t;
__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

inline constexpr unsigned warp_size = 32;

struct Type {
  /// 'b', 'u', 's', 'f', or 'p' for a predicate.
  char kind;
  int bits;

  bool operator==(const Type &) const = default;
  /// The name, with its dot: ".u32".
  std::string name() const {
    return kind == 'p' ? ".pred" : std::string{'.', kind} + std::to_string(bits);
  }
  Bits mask() const { return ~Bits{0} >> (64 - bits); }
  Bits top_bit() const { return Bits{1} << (bits - 1); }
  Wide lowest() const { return kind == 's' ? -Wide{top_bit()} : 0; }
  Wide highest() const { return kind == 's' ? top_bit() - 1 : mask(); }
  /// The integer that the low bits of a register stand for.
  Wide value(Bits held) const {
    const Wide low = held & mask();
    return low > highest() ? low - mask() - 1 : low;
  }
  Wide clamp(Wide number) const {
    if (number < lowest())
      return lowest();
    return number > highest() ? highest() : number;
  }
};

inline constexpr Type pred{'p', 1};
inline constexpr Type b8{'b', 8}, b16{'b', 16}, b32{'b', 32}, b64{'b', 64};
inline constexpr Type u8{'u', 8}, u16{'u', 16}, u32{'u', 32}, u64{'u', 64};
inline constexpr Type s8{'s', 8}, s16{'s', 16}, s32{'s', 32}, s64{'s', 64};
inline constexpr Type f32{'f', 32}, f64{'f', 64};

/// What the manual promises about a result.
struct Expected {
  enum class Kind { exact, any_nan, near, unspecified };

  /// Exactly this, after it is cut to the register's width.
  Expected(Wide value) : bits(static_cast<Bits>(value)) {}
  explicit Expected(Kind promise, double about = 0, double within = 0)
      : kind(promise), centre(about), tolerance(within) {}

  Kind kind = Kind::exact;
  Bits bits = 0;
  double centre = 0;
  double tolerance = 0;
};

inline const Expected any_nan{Expected::Kind::any_nan};
inline const Expected unspecified{Expected::Kind::unspecified};

using Case = std::array<Bits, 3>;

struct Operands {
  Bits a, b, c;
  /// The rest is for forms that look across lanes. `members` is also the register %members.
  unsigned lane;
  std::uint32_t members;
  const Case *warp;
};

using Rule = std::function<Expected(const Operands &)>;

/// Asks for %cell, the address of 32 bytes of memory, aligned to 32.
struct Cell {
  /// ".global", ".shared" or ".local"; empty for no cell.
  std::string space;
  bool generic = false;
  /// Otherwise lanes share one cell whenever their operands are the same.
  bool always_private = false;
};

struct Form {
  /// The opcode with its modifiers; then, where an opcode has several tests, "/" and a word.
  std::string name;
  /// The types of the registers, which may be wider than the instruction's.
  Type result;
  std::vector<Type> inputs;
  Rule rule;
  /// Statements. They may use %t0 to %t3 (.b32), %w0 to %w3 (.b64), %h0 to %h3 (.b16), %q0 and %q1
  /// (.pred). Code that is one `{ }` block is masked only by a branch, never by a guard.
  std::string code;
  /// Declarations at module scope.
  std::string declarations;
  Cell cell;
  /// For each operand, values to use in place of its type's edge values.
  std::array<std::vector<Bits>, 3> values;
  std::vector<Case> extra_cases;
  bool crosses_lanes = false;
  bool needs_old_target = false;
  /// What NVIDIA's compiler gets wrong when only some lanes run the form. On a GPU, it is then run
  /// only with all lanes.
  std::string fault_when_masked;
};

class Forms {
public:
  /// Without `code`, the form is its opcode applied to %d and the inputs in order.
  Form &add(const std::string &name, Type result, std::vector<Type> inputs, Rule rule,
            std::string code = {});
  const std::deque<Form> &all() const { return forms_; }

private:
  std::deque<Form> forms_;
};

void add_integer_forms(Forms &forms);
void add_bit_forms(Forms &forms);
void add_floating_forms(Forms &forms);
void add_comparison_forms(Forms &forms);
void add_conversion_forms(Forms &forms);
void add_memory_forms(Forms &forms);
void add_warp_forms(Forms &forms);

const std::deque<Form> &all_forms();

inline std::string opcode_of(const std::string &name) { return name.substr(0, name.find('/')); }

/// Joins texts and type names: text("add", u32) is "add.u32".
template <class... Parts>
std::string text(const Parts &...parts) {
  struct Joiner {
    std::string joined;
    void add(const std::string &part) { joined += part; }
    void add(Type part) { joined += part.name(); }
    void add(std::size_t part) { joined += std::to_string(part); }
  } joiner;
  (joiner.add(parts), ...);
  return joiner.joined;
}

} // namespace gangway::instructions
