/* For AMD GPUs, Clang's device runtime leaves `printf` and `assert` to LLVM's C library for GPUs.
 * `gangway flags` has each file include this in its place, and the link drops it if nothing prints.
 *
 * A call becomes a record in a ring in the host's memory: its length in words, the format, and the
 * values. printf_ring.cpp formats it when the kernel ends. Under another runtime there is no ring,
 * and `printf` fails. This is compiled as the program's language, which may be GNU C89. */
#if defined(__AMDGCN__) && defined(_OPENMP) && !defined(__ASSEMBLER__) && !defined(GANGWAY_PRINTF_H)
#define GANGWAY_PRINTF_H
#pragma clang system_header
#ifdef __cplusplus
extern "C" {
#endif

#define GANGWAY_HIDDEN __attribute__((weak, visibility("hidden")))
#define GANGWAY_HELPER static __inline__ __attribute__((always_inline, nodebug))

/* The ring's first words. All counts are of words since the start, and the host writes only the
 * first two. */
enum {
  __gangway_capacity,
  __gangway_consumed,
  __gangway_admitted,
  __gangway_placed,
  __gangway_losses,
  __gangway_contents
};

extern __attribute__((visibility("protected"))) unsigned long *__gangway_output;

/* Nothing below takes an address: OpenMP would move the variable to the team's memory, which
 * constructors and destructors lack. */
#pragma omp begin declare target device_type(nohost)

/* With no room, it only counts. */
struct __gangway_record {
  unsigned long *words, mask, start, room, length;
  const char *arguments;
};

GANGWAY_HELPER void __gangway_put(struct __gangway_record *record, unsigned long word) {
  if (record->length < record->room)
    record->words[(record->start + record->length) & record->mask] = word;
  ++record->length;
}

GANGWAY_HELPER void __gangway_put_string(struct __gangway_record *record, const char *text,
                                         unsigned long limit) {
  unsigned long index, word = 0;
  for (index = 0; index < limit && text[index] != 0; ++index) {
    word |= (unsigned long)(unsigned char)text[index] << index % 8 * 8;
    if (index % 8 == 7) {
      __gangway_put(record, word);
      word = 0;
    }
  }
  __gangway_put(record, word);
}

/* Clang 19 aligns each argument to its size, and later versions to 4 bytes. */
GANGWAY_HELPER unsigned long __gangway_take(struct __gangway_record *record, int is_wide) {
  typedef unsigned __attribute__((may_alias)) half;
  const half *halves;
  if (is_wide && __clang_major__ < 20)
    record->arguments += (unsigned long)record->arguments % 8;
  halves = (const half *)record->arguments;
  record->arguments += is_wide ? 8 : 4;
  return is_wide ? (unsigned long)halves[1] << 32 | halves[0] : halves[0];
}

GANGWAY_HELPER int __gangway_is_in(char letter, const char *letters) {
  while (*letters != 0 && *letters != letter)
    ++letters;
  return *letters != 0;
}

/* Takes what follows a `%`, and returns what follows the conversion. */
GANGWAY_HELPER const char *__gangway_put_value(struct __gangway_record *record, const char *form) {
  const char *kind = form;
  long precision = -1;
  int is_wide = 0;
  while (__gangway_is_in(*kind, "-+ #0123456789.*hlLqjzt"))
    ++kind;
  if (!__gangway_is_in(*kind, "diouxXcpeEfFgGaAs"))
    return kind + (*kind != 0);
  for (; form != kind; ++form) {
    if (*form == '.') {
      precision = 0;
    } else if (*form == '*') {
      const int number = (int)__gangway_take(record, 0);
      __gangway_put(record, number);
      precision = precision < 0 ? precision : number;
    } else if (*form >= '0' && *form <= '9' && precision >= 0) {
      precision = precision * 10 + (*form - '0');
    } else if (__gangway_is_in(*form, "lLqjzt")) {
      is_wide = *kind != 'c';
    }
  }
  if (*kind == 's') {
    const char *text = (const char *)__gangway_take(record, 1);
    __gangway_put_string(record, text != 0 ? text : "(null)", precision);
  } else {
    __gangway_put(record, __gangway_take(record, is_wide || __gangway_is_in(*kind, "peEfFgGaA")));
  }
  return kind + 1;
}

GANGWAY_HIDDEN __attribute__((noinline, nodebug)) int __gangway_printf(const char *format,
                                                                       const char *arguments) {
  unsigned long *ring = __gangway_output;
  struct __gangway_record *record = (struct __gangway_record *)__builtin_alloca(sizeof *record);
  /* Under `unified_shared_memory`, variables that the compiler defines would be the host's. These
   * also exist only if this function does, which tells the host that the image needs a ring. */
  __asm__(".ifndef .Lgangway_output\n.pushsection .data\n.p2align 3\n"
          ".globl __gangway_output\n.type __gangway_output, @object\n.size __gangway_output, 8\n"
          ".weak stdout\n.hidden stdout\n"
          ".Lgangway_output:\n__gangway_output:\nstdout:\n.quad 0\n.popsection\n.endif");
  if (ring == 0 || format == 0)
    return -1;
  record->words = ring + __gangway_contents;
  record->mask = ring[__gangway_capacity] - 1;
  record->room = 0;
  /* The first pass measures, and the second writes. */
  for (;;) {
    const char *rest = format;
    unsigned long end;
    record->length = 1;
    record->arguments = arguments;
    __gangway_put_string(record, format, -1);
    while (*rest != 0)
      rest = *rest == '%' ? __gangway_put_value(record, rest + 1) : rest + 1;
    if (record->room != 0)
      break;
    /* No thread waits for room, since that could stop the lane that would make it. */
    record->room = record->length;
    end = __atomic_add_fetch(ring + __gangway_admitted, record->room, __ATOMIC_RELAXED);
    if (end >
        __atomic_load_n(ring + __gangway_consumed, __ATOMIC_ACQUIRE) + ring[__gangway_capacity]) {
      __atomic_fetch_add(ring + __gangway_admitted, -record->room, __ATOMIC_RELAXED);
      __atomic_fetch_add(ring + __gangway_losses, 1, __ATOMIC_RELAXED);
      return -1;
    }
    record->start = __atomic_fetch_add(ring + __gangway_placed, record->room, __ATOMIC_ACQ_REL);
  }
  __atomic_store_n(record->words + (record->start & record->mask), record->room, __ATOMIC_RELEASE);
  return 0;
}

#if __clang_major__ < 20
GANGWAY_HIDDEN int rpc_fprintf(void *file, const char *format, void *arguments,
                               unsigned long bytes) {
  (void)file, (void)bytes;
  return __gangway_printf(format, (const char *)arguments);
}
#else
GANGWAY_HIDDEN int __gangway_vprintf(const char *format, const char *arguments) __asm__("vprintf");

int __gangway_vprintf(const char *format, const char *arguments) {
  return __gangway_printf(format, arguments);
}

GANGWAY_HIDDEN void __gangway_assert_fail(const char *condition, const char *file, unsigned line,
                                          const char *function) __asm__("__assert_fail");

void __gangway_assert_fail(const char *condition, const char *file, unsigned line,
                           const char *function) {
  const char **texts = (const char **)__builtin_alloca(4 * sizeof *texts);
  texts[0] = file;
  texts[1] = (const char *)(unsigned long)line;
  texts[2] = function;
  texts[3] = condition;
  __gangway_printf("%s:%lu: %s: Assertion `%s' failed.\n", (const char *)texts);
  __builtin_trap();
}
#endif

#undef GANGWAY_HELPER
#undef GANGWAY_HIDDEN
#pragma omp end declare target
#ifdef __cplusplus
}
#endif
#endif
