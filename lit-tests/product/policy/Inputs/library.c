// A library with a data construct around its region, and one without.
#include "answer.h"

int add_in_library(int *value) {
  int places = 0;
#pragma omp target map(tofrom : places, value[0 : 1])
  {
    ++*value;
    places = place();
  }
  return places;
}

int add_within_data_in_library(int *value) {
  int places = 0;
#pragma omp target data map(tofrom : value[0 : 1])
  places = add_in_library(value);
  return places;
}
