// Copies of `size` bytes, each way, from pageable and from pinned memory.
#pragma once

#include "driver.h"

static long *words;

// The includer says how `words` gets a twin on the device, and how it is copied.
static void map_words(void);
static void unmap_words(void);
static void upload_words(long count);
static void download_words(long count);

/// Each round marks a word of every page, and the last, with values of its own.
enum { mark_spacing = 512 };
static long mark;

static long word_count(void) { return size / (long)sizeof *words; }

static void write_marks(long value) {
  for (long at = word_count() - 1; at >= 0; at -= mark_spacing)
    words[at] = value + at;
}

static void new_marks(void) { write_marks(++mark); }

static void spoil_marks(void) { write_marks(-1); }

static void check_download(void) {
  for (long at = word_count() - 1; at >= 0; at -= mark_spacing)
    expect(words[at] == mark + at);
}

static void check_upload(void) {
  spoil_marks();
  download_words(1);
  check_download();
}

static void open_words(void *block) {
  words = block;
  map_words();
  new_marks();
  upload_words(1);
}

static void open_pageable(void) { open_words(allocate(size)); }

static void close_pageable(void) {
  unmap_words();
  free(words);
}

static void open_pinned(void) { open_words(allocate_pinned(size)); }

static void close_pinned(void) {
  unmap_words();
  DRIVER(cuMemFreeHost, (void *), words);
}

// clang-format off
#define COPY_CASES \
  {"upload-pageable", open_pageable, new_marks, upload_words, check_upload, close_pageable}, \
  {"download-pageable", open_pageable, spoil_marks, download_words, check_download, close_pageable}, \
  {"upload-pinned", open_pinned, new_marks, upload_words, check_upload, close_pinned}, \
  {"download-pinned", open_pinned, spoil_marks, download_words, check_download, close_pinned}
// clang-format on
