#include "tests/simulator/ptx/form.hpp"

namespace gangway::instructions {

Form &Forms::add(const std::string &name, Type result, std::vector<Type> inputs, Rule rule,
                 std::string code) {
  if (code.empty())
    code = opcode_of(name) + std::string(" %d, %a, %b, %c").substr(0, 3 + 4 * inputs.size()) + ";";
  return forms_.emplace_back(
      Form{name, result, std::move(inputs), std::move(rule), std::move(code)});
}

const std::deque<Form> &all_forms() {
  static const Forms table = [] {
    Forms forms;
    add_integer_forms(forms);
    add_bit_forms(forms);
    add_floating_forms(forms);
    add_comparison_forms(forms);
    add_conversion_forms(forms);
    add_memory_forms(forms);
    add_warp_forms(forms);
    return forms;
  }();
  return table.all();
}

} // namespace gangway::instructions
