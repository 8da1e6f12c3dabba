// Uses the API, and nothing of OpenMP.
#include <gangway/gangway.h>
#include <stdio.h>

int main(void) { puts(gangway_code_name(GANGWAY_CUDA, 100)); }
