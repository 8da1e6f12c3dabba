#include "cli/explain.hpp"

#include "cli/environment/refusal.hpp"
#include "plugin/policy/policy.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::cli {
namespace {

std::string_view name_of(Step step) { return step_names.at(static_cast<std::size_t>(step)); }
std::string_view name_of(Verdict verdict) {
  return verdict_names.at(static_cast<std::size_t>(verdict));
}

const char *start_call(Vendor vendor) { return vendor == Vendor::hsa ? "hsa_init" : "cuInit"; }

std::string number_of(const Explanation &entry) {
  const std::int64_t number = entry.code->number;
  return entry.vendor == Vendor::hsa || number > INT32_MAX ? fmt::format("{:#x}", number)
                                                           : std::to_string(number);
}

StepVerdict verdict_at(Step step, const Failure &failure, const Overrides &overrides) {
  const auto ask = [&](bool retried, bool gpu_in_machine) {
    return decide(failure,
                  {.step = step,
                   .answer_expected = true,
                   .retried = retried,
                   .can_shrink = !retried,
                   .gpu_in_machine = gpu_in_machine},
                  overrides);
  };
  StepVerdict result{step, ask(false, true)};
  if (result.verdict == Verdict::retry)
    result.after_retry = ask(true, true);
  if (ask(true, false) != ask(true, true))
    result.without_gpu = ask(true, false);
  return result;
}

Explanation explanation_of(Vendor vendor, const Code &code, const Overrides &overrides) {
  const auto check = [&](std::string_view call) -> std::string_view {
    if (code.cause == Cause::in_progress)
      return "poll";
    const Verdict verdict = decide_programs_call(Failure::from_code(vendor, code.number, call),
                                                 {.gpu_in_machine = true}, overrides);
    return verdict == Verdict::proceed || verdict == Verdict::fatal ? name_of(verdict) : "fallback";
  };
  Explanation entry{vendor, &code, {}, check(""), check(start_call(vendor))};
  if (vendor == Vendor::cuda || vendor == Vendor::hsa)
    for (std::size_t step = 0; step < step_names.size(); ++step)
      entry.steps.push_back(verdict_at(static_cast<Step>(step),
                                       Failure::from_code(vendor, code.number, ""), overrides));
  return entry;
}

std::string in_words(const StepVerdict &at) {
  std::string words(name_of(at.verdict));
  if (at.after_retry)
    words += fmt::format(", then {}", name_of(*at.after_retry));
  if (at.without_gpu)
    words += fmt::format(" ({} with no GPU)", name_of(*at.without_gpu));
  return words;
}

std::vector<Vendor> vendors_named(const std::optional<std::string> &name) {
  if (!name)
    return {all_vendors.begin(), all_vendors.end()};
  const std::string lowered = formats::lower_case(formats::trim(*name));
  for (const Vendor vendor : all_vendors)
    if (lowered == vendor_name(vendor) || (vendor == Vendor::nccl && lowered == "rccl"))
      return {vendor};
  throw Refusal("the vendor is '{}': expected cuda, hsa, nvrtc, nccl or rccl", *name);
}

/// Parses a code's number. It may be negative, which is how C and Java print a code with its top
/// bit set.
std::optional<std::int64_t> parse_code_number(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  const auto number = formats::parse_number(word.substr(is_negative ? 1 : 0), 0, INT64_MAX);
  if (!number)
    return std::nullopt;
  return static_cast<std::int64_t>(*number) * (is_negative ? -1 : 1);
}

/// The last name of NCCL's enumeration, which a debugger shows for a result that is newer than the
/// header. It is in no table, because its number differs between releases.
constexpr Code nccl_count{
    8, "ncclNumResults", Cause::other,
    "the number of results in nccl.h, 8 in NCCL 2.28, which no call of the same release returns",
    "build with the nccl.h of the library that is loaded; in NCCL 2.32, 8 is ncclTimeout"};

bool names_nccl_count(std::string_view word) {
  std::string name = formats::lower_case(word);
  std::erase(name, '_');
  return name == "ncclnumresults" || name == "numresults";
}

/// Steps with the same verdict are put together, and fatal ones are left out.
std::string summary_of_steps(const Explanation &entry) {
  std::vector<std::string> runs;
  for (auto first = entry.steps.begin(); first != entry.steps.end();) {
    const std::string words = in_words(*first);
    const auto end = std::find_if(first, entry.steps.end(),
                                  [&](const StepVerdict &at) { return in_words(at) != words; });
    const std::string last = end - first > 1 ? fmt::format(" to {}", name_of(end[-1].step)) : "";
    if (words != "fatal")
      runs.push_back(fmt::format("{}{}: {}", name_of(first->step), last, words));
    first = end;
  }
  return fmt::format("{}", fmt::join(runs, "; "));
}

std::string table_cell(std::string_view text) {
  std::string cell;
  for (const char letter : text)
    cell += letter == '|' ? "\\|" : std::string(1, letter);
  return cell;
}

} // namespace

std::vector<Explanation> explain_code(const std::optional<std::string> &vendor,
                                      std::string_view code, const Overrides &overrides) {
  // A code may be given as it is copied out of a message: `(700):`, or `'ncclRemoteError'`.
  constexpr std::string_view punctuation = " \t\r\n()'\"`.,:;";
  std::string_view word = code.substr(0, code.find_last_not_of(punctuation) + 1);
  word.remove_prefix(std::min(word.find_first_not_of(punctuation), word.size()));
  if (word.empty())
    throw Refusal("no code is given: gangway explain [VENDOR] CODE");

  const std::optional<std::int64_t> number = parse_code_number(word);
  std::vector<Explanation> found;
  std::vector<std::string_view> names;
  for (const Vendor each : vendors_named(vendor)) {
    if (formats::lower_case(word) == vendor_name(each))
      throw Refusal("'{}' is a vendor, and a code must follow it", word);
    if (const Code *match = number ? find_code(each, *number) : find_code(each, word))
      found.push_back(explanation_of(each, *match, overrides));
    else if (each == Vendor::nccl && names_nccl_count(word))
      found.push_back(explanation_of(each, nccl_count, overrides));
    for (const Code &candidate : codes(each))
      names.emplace_back(candidate.name);
  }
  if (!found.empty())
    return found;
  const std::string_view guess = number ? "" : formats::closest(word, names);
  throw Refusal("'{}' is no code of {} that this Gangway knows{}", word,
                vendor.value_or("the CUDA driver, HSA, NVRTC or NCCL"),
                guess.empty() ? "" : fmt::format("; is it {}?", guess));
}

std::string as_text(const std::vector<Explanation> &explanations) {
  std::vector<std::string> blocks;
  for (const Explanation &entry : explanations) {
    std::string block = fmt::format("{} {} ({})\n  meaning: {}\n", vendor_name(entry.vendor),
                                    entry.code->name, number_of(entry), entry.code->meaning);
    if (*entry.code->cure != '\0')
      block += fmt::format("  cure:    {}\n", entry.code->cure);
    if (!entry.steps.empty())
      block += "  verdict at each step (fallback is fatal where the host can't take over):\n";
    for (const StepVerdict &at : entry.steps)
      block += fmt::format("    {:9}{}\n", name_of(at.step), in_words(at));
    block += fmt::format("  gangway_check: {}", entry.check);
    if (entry.check_at_start != entry.check)
      block += fmt::format("; {} for {}", entry.check_at_start, start_call(entry.vendor));
    blocks.push_back(block + '\n');
  }
  return fmt::format("{}", fmt::join(blocks, "\n"));
}

std::string page_of_codes() {
  std::string page = R"(# Status codes

`gangway explain --all > docs/codes.md` writes this page from the tables in `plugin/status/`.
`gangway explain CODE` shows one code.

The steps are start, count, open, load, allocate, copy, launch, wait, event and close. A code is
fatal at every step that its row does not name, and a fallback is fatal where the host can't take
over. Gangway never calls NVRTC or NCCL, and meets their codes only through
[`gangway_check`](api.md).
)";
  constexpr std::array titles{"CUDA driver", "HSA", "NVRTC", "NCCL and RCCL"};
  for (const Vendor vendor : all_vendors) {
    const bool has_steps = vendor == Vendor::cuda || vendor == Vendor::hsa;
    page += fmt::format("\n## {}\n\n| Number | Name | Meaning | Cure | {} |\n"
                        "|---|---|---|---|---|\n",
                        titles.at(static_cast<std::size_t>(vendor)),
                        has_steps ? "Not fatal at" : "`gangway_check`");
    for (const Code &code : codes(vendor)) {
      const Explanation entry = explanation_of(vendor, code, {});
      page += fmt::format("| {} | `{}` | {} | {} | {} |\n", number_of(entry), code.name,
                          table_cell(code.meaning), table_cell(code.cure),
                          has_steps ? summary_of_steps(entry) : std::string(entry.check));
    }
  }
  return page;
}

} // namespace gangway::cli
