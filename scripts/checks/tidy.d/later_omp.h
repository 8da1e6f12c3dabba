// What the programs use of GCC 16's omp.h, for clang-tidy alone: CI has only GCC 14's.
#pragma once

#include <stdint.h>

typedef void *omp_interop_t;
typedef enum { omp_irc_success, omp_irc_type_ptr } omp_interop_rc_t;
enum {
  omp_interop_none,
  omp_ipr_fr_id,
  omp_ipr_fr_name,
  omp_ipr_device_num,
  omp_ipr_device,
  omp_ipr_device_context,
  omp_ipr_targetsync,
  omp_ifr_hsa,
  ompx_gnu_managed_mem_alloc,
};

intptr_t omp_get_interop_int(omp_interop_t, int, omp_interop_rc_t *);
void *omp_get_interop_ptr(omp_interop_t, int, omp_interop_rc_t *);
const char *omp_get_interop_str(omp_interop_t, int, omp_interop_rc_t *);
const char *omp_get_uid_from_device(int);
