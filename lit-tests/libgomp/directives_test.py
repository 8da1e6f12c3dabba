"""Unit tests of the reader of directives. product/command/libgomp-tests.test runs them."""

import unittest

import tcl
from directives import Plan, holds, read_plan

KEYWORDS = {"yes": True, "no": False}


def plan_of(*directives: str, flags: str = "-O2") -> Plan:
    text = "\n".join(f"/* {{ dg-{directive} }} */" for directive in directives)
    return read_plan(text, KEYWORDS, flags.split())


class Words(unittest.TestCase):
    def test_the_three_kinds_of_word(self) -> None:
        self.assertEqual(tcl.words(' a\t"b c"  {d {e} "} "" '), ["a", "b c", 'd {e} "', ""])

    def test_only_braces_keep_backslashes(self) -> None:
        found = tcl.words(r'"\\\[\n\"" {\n\}} a\ b')
        self.assertEqual(found, ['\\[\n"', r"\n\}", "a b"])

    def test_an_open_word_is_an_error(self) -> None:
        for text in ("{a {b}", '"a', r'"a\"'):
            with self.subTest(text), self.assertRaisesRegex(ValueError, "not closed"):
                tcl.words(text)

    def test_patterns_have_the_meaning_of_tcl(self) -> None:
        self.assertRegex("a\nb", tcl.regular_expression("a.b"))
        self.assertRegex("at 0f", tcl.regular_expression(r"\m[[:xdigit:]]{2}\M"))
        self.assertNotRegex("at0f", tcl.regular_expression(r"\m0f"))
        self.assertRegex(r"\m", tcl.regular_expression(r"^\\m"))
        with self.assertRaisesRegex(ValueError, "can't read the pattern"):
            tcl.regular_expression("(")


class Selectors(unittest.TestCase):
    def test_values(self) -> None:
        true = ["yes", " { yes } ", "! no", "no || yes", "yes && { ! no }", "*-*-*"]
        true += ["arm-*-* x86_64-*-linux*", "{ i?86-*-* x86_64-*-* } && yes"]
        false = ["no", "! yes", "yes && no", "! { no || yes }", "*-*-darwin*", "never-on-this"]
        for selector in true + false:
            with self.subTest(selector):
                self.assertEqual(holds(selector, KEYWORDS), selector in true)

    def test_what_is_unknown_is_an_error(self) -> None:
        for selector in ("maybe", "yes && maybe", "yes no", "yes &&", ""):
            with self.subTest(selector), self.assertRaisesRegex(ValueError, "unknown selector"):
                holds(selector, KEYWORDS)


class Directives(unittest.TestCase):
    def test_a_file_without_any_is_run(self) -> None:
        self.assertEqual(plan_of(), Plan())

    def test_what_counts_as_a_directive(self) -> None:
        text = '! { dg-additional-options -a } and prose\n// {dg-options -b}\n{ dg-output "c"\n}'
        self.assertEqual(read_plan(text, KEYWORDS, []), Plan(more_options=["-a"]))

    def test_checks_of_the_compiler_are_not_even_read(self) -> None:
        self.assertEqual(plan_of('warning "open {', "final { scan }"), Plan())

    def test_which_tests_apply(self) -> None:
        applying = [
            ["do run { target yes }"],
            ["do run { xfail no }"],
            ["do run { target no }", "do run { target *-*-linux* }"],
            ["do run { target yes }", "do link { target no }"],
            ["require-effective-target yes"],
            ["require-effective-target no { target no }"],
            ['skip-if "" { no }'],
            ['xfail-run-if "" { no }'],
        ]
        left_out = [
            ['do "compile"'],
            ["do run { target { ! yes } }"],
            ["do run { target yes xfail { yes || no } }"],
            ["do run { target no }", "do link { target yes }"],
            ["require-effective-target no"],
            ['skip-if "" { yes }'],
            ['xfail-run-if "" { *-*-* }'],
        ]
        for directives in applying + left_out:
            with self.subTest(directives):
                self.assertEqual(bool(plan_of(*directives).left_out), directives in left_out)

    def test_a_condition_on_flags(self) -> None:
        skipped = {
            '{ "*" } { "" }': True,
            '{ "*" } { "-DA=0" }': False,
            '{ "*" } { "-DA=1" }': True,
            "{ -O0 }": False,
            "{ -O0 -O? }": True,
            '{ "-O2 -g" }': False,
            '{ "-O2 -DA=0" }': True,
        }
        for lists, expected in skipped.items():
            with self.subTest(lists):
                plan = plan_of(f"skip-if why {{ yes }} {lists}", flags="-O2 -DA=0")
                self.assertEqual(plan.left_out, "dg-skip-if: why" if expected else "")

    def test_options_are_replaced_and_additional_ones_add_up(self) -> None:
        plan = plan_of(
            'options "-a"',
            'options "-b -c" { target yes }',
            'options "-d" { target no }',
            "additional-options {-e -f}",
            "additional-options -g { target no }",
            "additional-options -h {target yes }",
        )
        self.assertEqual((plan.options, plan.more_options), (["-b", "-c"], ["-e", "-f", "-h"]))

    def test_sources_variables_and_time(self) -> None:
        plan = plan_of(
            'additional-sources "a.c b.c"',
            'set-target-env-var A "1, 2"',
            "set-compiler-env-var B 3",
            "timeout-factor 2.5",
            "timeout-factor 9 { target no }",
        )
        wanted = Plan(sources=["a.c", "b.c"], variables={"A": "1, 2"}, time_factor=2.5)
        wanted.compiler_variables = {"B": "3"}
        self.assertEqual(plan, wanted)

    def test_failing(self) -> None:
        self.assertTrue(plan_of('shouldfail ""').should_fail)
        self.assertTrue(plan_of('shouldfail "" { yes }', 'shouldfail "" { no }').should_fail)
        self.assertFalse(plan_of('shouldfail "" { no }').should_fail)
        self.assertEqual(plan_of('xfail-if "" { yes }'), Plan(may_not_build=True))
        self.assertEqual(plan_of('ice "" { no }'), Plan())
        self.assertTrue(plan_of('excess-errors "mkoffload fails" { xfail yes }').left_out)
        self.assertEqual(plan_of('excess-errors "a warning" { xfail yes }'), Plan())

    def test_outputs_are_joined_in_order(self) -> None:
        plan = plan_of(r'output "a\n"', 'output "b" { target no }', r'output "\\\[c"')
        self.assertEqual(plan.output, "a\n\\[c")
        self.assertIsNone(plan_of('output "a"', 'output "b" { xfail yes }').output)
        self.assertEqual(plan_of("output-file a.out").output_file, "a.out")

    def test_an_error_names_its_line(self) -> None:
        for directive in ("novelty 1", "options -a { yes }", "set-target-env-var A", "do run {"):
            with self.subTest(directive), self.assertRaisesRegex(ValueError, "line 2: dg-"):
                plan_of("options -a", directive)

    def test_errors_after_a_test_is_left_out_do_not_matter(self) -> None:
        self.assertTrue(plan_of("do compile", "novelty 1").left_out)


if __name__ == "__main__":
    unittest.main()
