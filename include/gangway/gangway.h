/* Gangway's public interface, for C99 and C++. Link with -lgangway; docs/api.md has the details.
 * Every function is thread-safe and needs no vendor library. Every returned string is non-null,
 * and stays valid until the process ends. */
#ifndef GANGWAY_GANGWAY_H
#define GANGWAY_GANGWAY_H

#ifdef __cplusplus
extern "C" {
#endif

/* The vendors. */
enum {
  GANGWAY_CUDA = 0,  /* the driver's CUresult, not the runtime's cudaError_t */
  GANGWAY_HSA = 1,   /* hsa_status_t */
  GANGWAY_NVRTC = 2, /* nvrtcResult */
  GANGWAY_NCCL = 3   /* ncclResult_t, of NCCL or RCCL */
};

/* What gangway_check returns. */
enum {
  GANGWAY_PROCEED = 0, /* success, or a code that is no error, such as CUDA_ERROR_NOT_READY */
  GANGWAY_POLL = 1,    /* ncclInProgress: poll ncclCommGetAsyncError, and never repeat the call */
  GANGWAY_FALLBACK = 2 /* the call failed and no data is lost: do the work another way */
};

/* Such as "CUDA_ERROR_NO_DEVICE", or "unknown cuda code 12345". */
const char *gangway_code_name(int vendor, int code);
/* What the code means, such as "the driver sees no GPU". */
const char *gangway_code_text(int vendor, int code);
/* What to do about it; empty where nothing is wrong. */
const char *gangway_code_cure(int vendor, int code);

/* Applies Gangway's policy to the result of the program's own call. `what` names the call in
 * messages and may be null. Start it with the function's name: `cuInit` and `hsa_init` are how
 * Gangway knows that no device holds the program's data yet.
 *
 * GANGWAY_FALLBACK is returned, with one warning, for a driver that can't be started and for source
 * or options that NVRTC refuses. On a machine with no GPU there is no warning.
 *
 * Any other failure does not return. It prints one report and calls exit(1), since a device may
 * hold the only current copy of some data. Hold no lock that an exit handler needs. */
int gangway_check(int vendor, int code, const char *what);

/* Why target regions run on the host, with cause and cure, on several lines. Empty if they don't,
 * and until OpenMP has looked for devices, which omp_get_num_devices makes it do. */
const char *gangway_fallback_reason(void);

/* Gives the idle memory that Gangway keeps on every open device back to the driver, after waiting
 * for any running kernel. Mapped data stays. If the driver fails, the process ends as above. */
void gangway_trim(void);

#ifdef __cplusplus
}
#endif

#endif
