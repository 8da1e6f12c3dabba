// Runs a region, says so, and waits for the end of its input.
#include <stdio.h>

int main(void) {
  int answer = 0;
#pragma omp target map(from : answer)
  answer = 42;
  printf("%d\n", answer);
  fflush(stdout);
  return getchar() == EOF ? 0 : 1;
}
