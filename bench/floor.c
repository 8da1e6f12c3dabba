// The floor: the cases written by hand against the CUDA driver, in the fewest calls. Run in the
// folder of the programs, it serves them to bench/run. With --describe it launches one kernel, and
// says in JSON which driver and card it has.

#define _GNU_SOURCE
#include "cases/copies.h"
#include "cases/launches.h"
#include "cases/plain-loops-by-hand.h"

enum { length = 128, triad_threads = 256 };

#define THREAD_OFFSET                                                                              \
  "  .reg .u32 %i<3>; .reg .u64 %at, %p<4>; .reg .f64 %x<4>;\n"                                    \
  "  mov.u32 %i0, %ctaid.x; mov.u32 %i1, %ntid.x; mov.u32 %i2, %tid.x;\n"                          \
  "  mad.lo.u32 %i0, %i0, %i1, %i2; mul.wide.u32 %at, %i0, 8;\n"                                   \
  "  ld.param.u64 %p0, [data]; add.u64 %p1, %p0, %at;\n"

static const char ptx[] =
    ".version 6.0\n.target sm_60\n.address_size 64\n"
    ".visible .entry empty() {\n  ret;\n}\n"
    ".visible .entry resident(.param .u64 data) {\n" THREAD_OFFSET
    "  ld.global.f64 %x0, [%p1]; add.f64 %x0, %x0, 0d3FF0000000000000; st.global.f64 [%p1], %x0;\n"
    "  ret;\n}\n"
    ".visible .entry small(.param .u64 data) {\n" THREAD_OFFSET
    "  ld.global.f64 %x0, [%p1]; add.f64 %x0, %x0, 0d3FF0000000000000; st.global.f64 [%p1], %x0;\n"
    "  ld.global.f64 %x1, [%p1+1024]; add.f64 %x1, %x1, 0d4000000000000000;\n"
    "  st.global.f64 [%p1+1024], %x1; add.f64 %x2, %x0, %x1; st.global.f64 [%p1+2048], %x2;\n"
    "  atom.global.add.f64 %x3, [%p0+3072], %x2;\n"
    "  ret;\n}\n"
    ".visible .entry fill(.param .u64 data) {\n" THREAD_OFFSET
    "  cvt.rn.f64.u32 %x0, %i0; st.global.f64 [%p1], %x0;\n"
    "  ret;\n}\n"
    ".visible .entry triad(.param .u64 data, .param .u64 bytes, .param .f64 scalar) "
    "{\n" THREAD_OFFSET
    "  ld.param.u64 %p0, [bytes]; add.u64 %p2, %p1, %p0; add.u64 %p3, %p2, %p0;\n"
    "  ld.param.f64 %x0, [scalar]; ld.global.f64 %x1, [%p2]; ld.global.f64 %x2, [%p3];\n"
    "  fma.rn.f64 %x3, %x0, %x2, %x1; st.global.f64 [%p1], %x3;\n"
    "  ret;\n}\n";

static void *own_module;
static DevicePointer data;

/// The host's data of `small`, and its pinned twin, through which every small copy goes.
static struct Small {
  double first[length], second[length], third[length], sum;
} *staged;

static void upload(const void *from, size_t bytes) { copy_to_device(data, from, bytes); }

static void download(void *to, size_t bytes) { copy_to_host(to, data, bytes); }

static void allocate_data(size_t bytes) { data = allocate_on_device(bytes); }

static void free_data(void) { free_on_device(data); }

// The cases that are one launch and one wait.

static struct Launch chosen;
static long launches;

static void run_chosen(long count) {
  for (long done = 0; done < count; done++) {
    launch(&chosen);
    wait_for_stream();
  }
  launches += count;
}

static void open_empty(void) { chosen = (struct Launch){kernel_of(own_module, "empty"), 1, 1, 1}; }

static void open_rows(const char *kernel) {
  chosen = (struct Launch){kernel_of(own_module, kernel), 1, length, 1, 0, {&data}};
  launches = 0;
  allocate_data(sizeof *staged);
  *staged = (struct Small){0};
  upload(staged, sizeof *staged);
  wait_for_stream();
}

static void open_resident(void) { open_rows("resident"); }

static void close_resident(void) {
  download(staged, sizeof *staged);
  wait_for_stream();
  for (int i = 0; i < length; i++)
    expect(staged->first[i] == (double)launches);
  free_data();
}

// The compilers' own kernels for an empty region, from the programs built from start-up.c.

struct Bytes {
  char *start, *end;
};

static struct Bytes read_file(const char *name) {
  FILE *file = fopen(name, "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0)
    fail("can't read the program whose kernel is to be replayed");
  size_t bytes = ftell(file);
  char *start = allocate(bytes + 1);
  if (fseek(file, 0, SEEK_SET) != 0 || fread(start, 1, bytes, file) != bytes)
    fail("can't read the program whose kernel is to be replayed");
  fclose(file);
  return (struct Bytes){start, start + bytes};
}

static char *find(struct Bytes bytes, const char *text) {
  return memmem(bytes.start, bytes.end - bytes.start, text, strlen(text));
}

static void *link_gcc_program(void) {
  enum { ptx_input = 1 };
  struct Bytes rest = read_file("gcc14/start-up");
  void *linker = NULL, *image = NULL;
  size_t bytes = 0;
  DRIVER(cuLinkCreate_v2, (unsigned, int *, void **, void **), 0, NULL, NULL, &linker);
  for (char *text; (text = find(rest, "// BEGIN PREAMBLE")); rest.start = text + strlen(text))
    DRIVER(cuLinkAddData_v2, (void *, int, void *, size_t, const char *, unsigned, int *, void **),
           linker, ptx_input, text, strlen(text) + 1, "", 0, NULL, NULL);
  DRIVER(cuLinkComplete, (void *, void **, size_t *), linker, &image, &bytes);
  return load_module(image);
}

/// As GCC's plugin launches it, but with `size` warps, of which that gives 8.
static void open_gcc_kernel(void) {
  static void *module;
  static DevicePointer no_variables, stack_bytes = 128 << 10;
  module = module ? module : link_gcc_program();
  allocate_data(size * stack_bytes);
  chosen = (struct Launch){kernel_of(module, "main$_omp_fn$0"), 1, 32, size, 8 << 10,
                           {&no_variables, &data, &stack_bytes}};
}

/// With `size` threads, of which LLVM's runtime gives 128.
static void open_clang_kernel(void) {
  static DevicePointer no_environment = -1;
  struct Bytes program = read_file("clang19/start-up");
  char *name = find(program, "__omp_offloading_");
  // Any release of the toolkit makes one of these two headers.
  char *cubin = find(program, "\177ELF\2\1\1\101\10");
  cubin = cubin ? cubin : find(program, "\177ELF\2\1\1\63\7");
  if (!name || !cubin)
    fail("Clang's program has no cubin");
  chosen = (struct Launch){kernel_of(load_module(cubin), name), 1, size, 1, 0, {&no_environment}};
}

// The cases with copies.

static void open_small(void) { open_rows("small"); }

static void run_small(long count) {
  struct Small host = {0};
  for (long done = 1; done <= count; done++) {
    host.sum = 0;
    *staged = host;
    upload(staged, sizeof host);
    launch(&chosen);
    download(staged, sizeof host);
    wait_for_stream();
    host = *staged;
    double expected = 3 * (double)done;
    expect(host.sum == expected * length && host.third[done % length] == expected);
  }
}

/// Each of the two constructs must be complete when it returns.
static void run_update(long count) {
  double row[length] = {0};
  for (long done = 1; done <= count; done++) {
    row[0] = (double)done;
    memcpy(staged->first, row, sizeof row);
    upload(staged->first, sizeof row);
    wait_for_stream();
    download(staged->second, sizeof row);
    wait_for_stream();
    memcpy(row, staged->second, sizeof row);
    expect(row[0] == (double)done);
  }
}

static void map_words(void) { allocate_data(size); }

static void unmap_words(void) { free_data(); }

static void upload_words(long count) {
  for (long done = 0; done < count; done++) {
    upload(words, size);
    wait_for_stream();
  }
}

static void download_words(long count) {
  for (long done = 0; done < count; done++) {
    download(words, size);
    wait_for_stream();
  }
}

// The triad, with a thread for each element. Its three arrays lie one behind the other.

static size_t array_bytes;
static double scalar;

static void open_triad(void) {
  if (size % triad_threads != 0)
    fail("the triad's size must be a multiple of 256");
  array_bytes = size * sizeof(double);
  allocate_data(3 * array_bytes);
  unsigned blocks = size / triad_threads;
  for (DevicePointer array = data; array < data + 3 * array_bytes; array += array_bytes)
    launch(&(struct Launch){kernel_of(own_module, "fill"), blocks, triad_threads, 1, 0, {&array}});
  chosen = (struct Launch){kernel_of(own_module, "triad"), blocks, triad_threads, 1, 0,
                           {&data, &array_bytes, &scalar}};
}

static void next_scalar(void) { scalar++; }

static void close_triad(void) {
  double *sums = allocate(array_bytes);
  download(sums, array_bytes);
  wait_for_stream();
  for (long i = 0; i < size; i++)
    expect(sums[i] == (scalar + 1) * (double)i);
  free(sums);
  free_data();
}

static const struct Case cases[] = {
    {"empty", open_empty, .run = run_chosen},
    {"gcc-kernel", open_gcc_kernel, .run = run_chosen, .close = free_data},
    {"clang-kernel", open_clang_kernel, .run = run_chosen},
    {"resident", open_resident, .run = run_chosen, .close = close_resident},
    {"small", open_small, .run = run_small, .close = free_data},
    {"update", open_small, .run = run_update, .close = free_data},
    COPY_CASES,
    {"triad", open_triad, next_scalar, run_chosen, .close = close_triad},
    PLAIN_LOOP_CASES,
    {0},
};

static void describe(int device) {
  enum { multiprocessor_count = 16, capability_major = 75, capability_minor = 76 };
  const int attributes[] = {multiprocessor_count, capability_major, capability_minor};
  int values[3] = {0}, version = 0;
  char name[256] = "";
  Dl_info file;
  for (int i = 0; i < 3; i++)
    DRIVER(cuDeviceGetAttribute, (int *, int, int), &values[i], attributes[i], device);
  DRIVER(cuDeviceGetName, (char *, int, int), name, sizeof name, device);
  DRIVER(cuDriverGetVersion, (int *), &version);
  dladdr(driver_function("cuInit"), &file);
  printf("{\"card\": \"%s\", \"multiprocessors\": %d, \"architecture\": \"sm_%d%d\", "
         "\"cuda\": \"%d.%d\", \"library\": \"%s\"}\n",
         name, values[0], values[1], values[2], version / 1000, version % 1000 / 10,
         file.dli_fname);
}

int main(int argc, char **argv) {
  enum { non_blocking = 1 };
  int device = 0;
  void *context = NULL;
  DRIVER(cuInit, (unsigned), 0);
  DRIVER(cuDeviceGet, (int *, int), &device, 0);
  DRIVER(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
  DRIVER(cuCtxSetCurrent, (void *), context);
  DRIVER(cuStreamCreate, (void **, unsigned), &stream, non_blocking);
  own_module = load_module(ptx);
  if (argc == 2 && strcmp(argv[1], "--describe") == 0) {
    open_empty();
    run_chosen(1);
    describe(device);
    return 0;
  }
  staged = allocate_pinned(sizeof *staged);
  serve(cases);
  return 0;
}
