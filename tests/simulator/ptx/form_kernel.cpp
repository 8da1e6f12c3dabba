#include "tests/simulator/ptx/form_kernel.hpp"

#include <algorithm>
#include <sstream>

namespace gangway::instructions {
namespace {

using Masking = Arrangement::Masking;

constexpr const char *operand_names[] = {"%a", "%b", "%c"};

std::string load(Type type, const std::string &to, const std::string &address) {
  if (type == pred)
    return text("ld.global.u32 %t0, [", address, "];\nsetp.ne.u32 ", to, ", %t0, 0;\n");
  return text("ld.global", type, " ", to, ", [", address, "];\n");
}

std::string store_result(Type type) {
  if (type == pred)
    return "selp.u32 %t0, 1, 0, %d;\nst.global.u32 [%out], %t0;\n";
  return text("st.global", type, " [%out], %d;\n");
}

std::string spoil_result(Type type) {
  if (type == pred)
    return "mov.pred %d, 1;\n";
  return text("mov", Type{'b', type.bits}, " %d, ", untouched & type.mask(), ";\n");
}

std::string point_at_cell(const Cell &cell, bool one_each) {
  if (cell.space.empty())
    return {};
  std::string code = cell.space == ".global" ? "cvta.to.global.u64 %cell, %global_cells;\n"
                                             : "mov.u64 %cell, cells;\n";
  if (cell.space != ".local" && (one_each || cell.always_private))
    code += text("mad.lo.u64 %cell, %lane, ", cell_bytes, ", %cell;\n");
  if (cell.generic)
    code += text("cvta", cell.space, ".u64 %cell, %cell;\n");
  return code;
}

std::string guarded(const std::string &code) {
  std::istringstream statements(code);
  std::string result;
  for (std::string statement; std::getline(statements, statement, ';');)
    result += text("@%on ", statement, ";\n");
  return result;
}

std::string loop_for(const Form &form, const Arrangement &arrangement, std::size_t number) {
  std::string loop = point_at_cell(form.cell, arrangement.varying != 0);
  loop += text("mov.u32 %members, ", arrangement.members(), ";\nmov.u64 %row, 0;\n");
  loop += text("row", number, ":\n", spoil_result(form.result));
  loop += text("mad.lo.u64 %same, %row, ", sizeof(Case), ", %cases;\n");
  loop += text("mad.lo.u64 %own, %row, 32, %lane;\nmad.lo.u64 %own, %own, ", sizeof(Case),
               ", %cases;\n");
  std::string code = form.code;
  for (std::size_t operand = 0; operand < form.inputs.size(); ++operand) {
    std::string name = operand_names[operand];
    if (static_cast<int>(operand) == arrangement.in_place) {
      code.replace(code.find(name), name.size(), "%d");
      name = "%d";
    }
    loop += load(form.inputs[operand], name,
                 text(arrangement.varies(operand) ? "%own+" : "%same+", operand * sizeof(Bits)));
  }
  if (arrangement.masking == Masking::branch)
    loop += text("@!%on bra skip", number, ";\n", code, "\nskip", number, ":\n");
  else
    loop += arrangement.masking == Masking::guard ? guarded(code) : code + "\n";
  loop += "bar.warp.sync 0xffffffff;\n" + store_result(form.result);
  loop += text("add.u64 %out, %out, 256;\nadd.u64 %row, %row, 1;\nsetp.lt.u64 %more, %row, ",
               arrangement.rows, ";\n@%more bra row", number, ";\n");
  return loop;
}

} // namespace

std::string Arrangement::description() const {
  std::string words = varying == 0 ? "the same operands in every lane" : "lanes differ in";
  for (std::size_t operand = 0; operand < std::size(operand_names); ++operand)
    if (varies(operand))
      words += text(" ", operand_names[operand]);
  if (masking != Masking::none)
    words += masking == Masking::guard ? ", under a guard" : ", inside a branch";
  if (in_place >= 0)
    words += text(", with the result in ", operand_names[in_place]);
  return words;
}

std::vector<Arrangement> arrangements_for(const Form &form, std::size_t case_count) {
  const unsigned all = (1U << form.inputs.size()) - 1;
  std::vector<Arrangement> list = {{0, Masking::none, -1, case_count},
                                   {all, Masking::none, -1, case_count / warp_size}};
  for (const unsigned varying : {0U, all}) {
    list.push_back({varying, Masking::branch, -1, sample_rows});
    if (!form.code.starts_with('{'))
      list.push_back({varying, Masking::guard, -1, sample_rows});
  }
  for (unsigned varying = 1; varying < all; ++varying)
    list.push_back({varying, Masking::none, -1, sample_rows});
  if (std::ranges::count(form.code, ';') != 1)
    return list;
  for (int operand = 0; operand < static_cast<int>(form.inputs.size()); ++operand) {
    if (form.inputs[operand] != form.result)
      continue;
    list.push_back({all, Masking::none, operand, sample_rows});
    // The hard case: a register that is the same in all lanes, and stops being so as it is read.
    list.push_back({all & ~(1U << operand), Masking::guard, operand, sample_rows});
  }
  return list;
}

std::string kernel_for(const Form &form, const std::vector<Arrangement> &arrangements,
                       const std::string &name) {
  std::string kernel = text(".visible .entry ", name, R"((.param .u64 first, .param .u64 second,
  .param .u64 third) {
.reg .u64 %cases, %out, %global_cells, %cell, %lane, %row, %same, %own;
.reg .b64 %w<4>;
.reg .b32 %t<4>, %members;
.reg .b16 %h<4>;
.reg .pred %q<2>, %on, %more;
.reg )",
                            form.result, " %d;\n");
  for (std::size_t operand = 0; operand < form.inputs.size(); ++operand)
    kernel += text(".reg ", form.inputs[operand], " ", operand_names[operand], ";\n");
  if (form.cell.space == ".shared" || form.cell.space == ".local")
    kernel += text(form.cell.space, " .align 32 .b8 cells[",
                   cell_bytes * (form.cell.space == ".shared" ? warp_size : 1), "];\n");
  kernel += text(R"(ld.param.u64 %cases, [first];
ld.param.u64 %out, [second];
ld.param.u64 %global_cells, [third];
mov.u32 %t0, %tid.x;
cvt.u64.u32 %lane, %t0;
mad.lo.u64 %out, %lane, 8, %out;
shr.u32 %t0, )",
                 Arrangement{0, Masking::guard}.members(), R"(, %t0;
and.b32 %t0, %t0, 1;
setp.ne.u32 %on, %t0, 0;
)");
  for (std::size_t number = 0; number < arrangements.size(); ++number)
    kernel += loop_for(form, arrangements[number], number);
  return kernel + "ret;\n}\n";
}

} // namespace gangway::instructions
