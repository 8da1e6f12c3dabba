// A region gets the teams that it asks for, or a warning. Before GCC 15 each needs a work-group.
// RUN: %compile
// RUN: %expect device -- %run -- %t 37 && grep -x 'teams: 37' stdout.txt
// RUN: %expect %if gcc15-or-later %{device%} %else %{device+warning 'asks for 300 teams, and gets'%} \
// RUN:   -- %run --memory 64M -- %t 300

#include "../policy/Inputs/answer.h"

int main(int count, char **arguments) {
  const int wanted = count > 1 ? atoi(arguments[1]) : 1;
  int places = 0;
  int teams = 0;
  int sum = 0;
#pragma omp target teams distribute num_teams(wanted) thread_limit(2) reduction(+ : sum)           \
    reduction(| : places) reduction(max : teams)
  for (int i = 0; i < 1000; ++i) {
    sum += i;
    places |= place();
    teams = omp_get_num_teams();
  }
  CHECK(sum, 499500);
  printf("teams: %d\n", teams);
  return finish(places);
}
