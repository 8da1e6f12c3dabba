#pragma once

#include "simulator/engine/address_space.hpp"
#include "simulator/ptx/builtins.hpp"
#include "simulator/ptx/code.hpp"
#include "simulator/ptx/linker.hpp"

#include <atomic>
#include <map>
#include <mutex>

namespace gangway::simulator::ptx {

class Program;

struct Function {
  Program *program = nullptr;
  std::size_t module = 0;
  const FunctionSource *source = nullptr;
  Builtin builtin = nullptr;
  std::atomic<const Code *> code{nullptr};
  /// For a kernel: the shared variables that count against its limit.
  std::uint64_t shared_bytes = 0;
};

struct Symbol {
  Space space = Space::generic;
  std::uint64_t address = 0; ///< within its space
  std::uint64_t size = 0;
  Function *function = nullptr;
};

/// A linked image, loaded: its variables have memory and its functions have addresses. Functions
/// are translated when first called. Its module and its launches share it. Thread-safe.
class Program {
public:
  /// Turns a function into code, and lowers the budget for expansion. instructions/ supplies it.
  using Translate = std::unique_ptr<Code> (*)(Function &function, std::uint64_t &expansion_left);

  /// Throws BadCode, or std::bad_alloc if the variables need more than `free_bytes`.
  Program(Linked linked, Translate translate, AddressSpace &memory, const void *owner,
          std::uint64_t free_bytes);
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;
  ~Program() { release_variables(); }

  /// Null if there is no such name.
  const Symbol *find(std::string_view name) const;
  const Symbol *resolve(const Function &user, std::string_view name) const;
  Function *function_at(std::uint64_t address) const;
  /// Whether an address is within one of its `.const` variables. It takes no lock.
  bool holds_constant(std::uint64_t address) const;
  const std::vector<Symbol> &symbols() const { return symbols_; }

  /// Throws BadCode.
  const Code &code_of(Function &function) {
    const Code *code = function.code.load(std::memory_order_acquire);
    return code != nullptr ? *code : translate_once(function);
  }

  const Module &module_of(const Function &function) const {
    return *linked_.modules()[function.module];
  }
  /// The most that any kernel has. Dynamic shared memory starts here.
  std::uint64_t static_shared_bytes() const { return static_shared_bytes_; }
  std::uint64_t variable_bytes() const { return variable_bytes_; }

private:
  void place(const void *owner, std::uint64_t free_bytes);
  void place_shared_variables();
  void initialise(const Definition &definition, const Symbol &symbol);
  void release_variables();
  const Code &translate_once(Function &function);

  Linked linked_;
  Translate translate_;
  AddressSpace &memory_;
  std::uint64_t code_base_;
  std::vector<Symbol> symbols_; ///< one for each of the linker's definitions
  std::deque<Function> functions_;
  std::vector<Range> variables_;
  std::map<std::uint64_t, std::uint64_t> constants_; ///< from the end of each to its start
  std::uint64_t static_shared_bytes_ = 0;
  std::uint64_t variable_bytes_ = 0;
  std::mutex translating_; ///< guards all below
  std::uint64_t expansion_left_;
  std::vector<std::unique_ptr<Code>> translations_;
};

} // namespace gangway::simulator::ptx
