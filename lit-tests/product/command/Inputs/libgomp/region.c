// Stands for a test of libgomp's. Its region runs on the host if HOST is set.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  int answer = 0;
  const int offloads = getenv("HOST") == NULL;
#pragma omp target enter data map(to : answer)
#pragma omp target map(always, from : answer) if (offloads)
  answer = 42;
  printf("answer [%d]\n", answer);
  if (getenv("HANG") != NULL)
    pause();
  return getenv("FAIL") != NULL;
}
