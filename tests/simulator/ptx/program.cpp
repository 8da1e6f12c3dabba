#include "tests/simulator/ptx/program.hpp"

namespace gangway::instructions {
namespace {

constexpr const char *opening = R"(
.visible .entry program(.param .u64 first, .param .u64 second) {
.reg .u32 %r<8>, %thread, %lane, %warp, %d;
.reg .u64 %x<8>, %memory;
.reg .pred %p<4>;
ld.param.u64 %memory, [second];
mov.u32 %thread, 0;
)";

constexpr const char *closing = R"(
ld.param.u64 %x0, [first];
mad.wide.u32 %x0, %thread, 4, %x0;
st.u32 [%x0], %d;
ret;
}
)";

} // namespace

std::vector<std::string> Program::sources() const {
  std::string main = preamble + declarations + opening;
  for (const std::string index : {"ctaid.z", "ctaid.y", "ctaid.x", "tid.z", "tid.y", "tid.x"})
    main.append("mov.u32 %r0, %n")
        .append(index)
        .append("; mov.u32 %r1, %")
        .append(index)
        .append("; mad.lo.u32 %thread, %thread, %r0, %r1;\n");
  main += "mov.u32 %lane, %laneid; shr.u32 %warp, %thread, 5; mov.u32 %d, 0;\n" + body + closing;
  std::vector<std::string> modules = {main};
  for (const std::string &library : libraries)
    modules.push_back(preamble + library);
  return modules;
}

std::vector<Program> all_programs() {
  std::vector<Program> programs;
  for (const auto table : {branch_programs, call_programs, linking_programs,
                           synchronisation_programs, environment_programs})
    for (Program &program : table())
      programs.push_back(std::move(program));
  return programs;
}

} // namespace gangway::instructions
