// A program with a wrong map clause, which gives the right answer on the host. docs/checking.md
// finds and mends it.

#include <stdio.h>
#include <stdlib.h>

struct field {
  int cells;
  double *heat;
};

static void warm(struct field field) {
#pragma omp target teams distribute parallel for map(to : field)
  for (int cell = 0; cell < field.cells; cell++)
    field.heat[cell] += 1;
}

int main(void) {
  struct field field = {1000, calloc(1000, sizeof(double))};
  if (!field.heat)
    return 1;
  warm(field);
  printf("heat: %g\n", field.heat[0]);
  free(field.heat);
}
