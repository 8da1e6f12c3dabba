#include "cli/listing.hpp"

#include "cli/environment/environment.hpp"

#include <CLI/App.hpp>
#include <fmt/core.h>

namespace gangway::cli {
namespace {

std::string_view field(std::string_view text) { return text.empty() ? "-" : text; }

} // namespace

std::string list_options(const CLI::App &app) {
  std::string lines;
  for (const CLI::App *command : app.get_subcommands({})) {
    lines += fmt::format("{}\t-\t-\t-\t-\t{}\n", command->get_name(), command->get_description());
    const std::string &usual_group = command->get_help_ptr()->get_group();
    // The `--arch` of `flags` is another option than that of `run`.
    const bool sets_variables = command->get_option_no_throw("--simulate") != nullptr;
    for (const CLI::Option *option : command->get_options()) {
      const std::string name = option->get_name();
      lines +=
          fmt::format("{}\t{}\t{}\t{}\t{}\t{}\n", command->get_name(), name,
                      field(option->get_items_expected_min() > 0 ? option->get_type_name() : ""),
                      field(sets_variables ? variable_of(name) : ""),
                      field(option->get_group() != usual_group ? option->get_group() : ""),
                      option->get_description());
    }
  }
  return lines;
}

} // namespace gangway::cli
