// Control characters in a program's names, arguments and variables are written out in messages.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// REQUIRES: gcc12 || clang19
// RUN: %compile -g
// RUN: clean() { ! LC_ALL=C grep -aP '[\x00-\x09\x0b-\x1f\x7f-\x9f]' errors; }
// RUN: odd=$'a\e[2J\xc2\x9b\a\rb'
// RUN: ! env "GANGWAY_$odd=1" %run -- %t "$odd" 2>errors
// RUN: clean && grep -F 'GANGWAY_a\x1b[2J\xc2\x9b\x07\x0db is not a setting' errors

// The suggested command still has the same argument.
// RUN: ! PATH=%{build}/bin:$PATH sh -c "$(sed -n 's/^  try: *//p' errors)" >output 2>errors
// RUN: test "$(cat output)" = "$odd"
// RUN: clean && grep 'check: an access' errors
// RUN: %if hsa %{ grep -F 'odd\x1b[2J.c' errors %} %else %{ : %}
// RUN: %if clang %{ ! LIBOMPTARGET_INFO=1 %run -- %t 2>errors && clean && grep -F 'at odd\x1b[2J.c' errors %} \
// RUN:   %else %{ : %}

#include <stdio.h>

#line 1 "odd\033[2J.c"
int main(int count, char **arguments) {
  char *letter = arguments[count - 1];
  puts(letter);
  fflush(stdout);
#pragma omp target is_device_ptr(letter)
  *letter = 0;
}
