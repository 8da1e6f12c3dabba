// Reads a program: a line for each operation, as `ACTION FIELD=VALUE...`.
#include "program.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define NAME(name) #name,
#define OFFSET(name) offsetof(struct operation, name),
static const char *const actions[] = {ACTIONS(NAME) NULL};
static const char *const map_types[] = {MAP_TYPES(NAME) NULL};
static const char *const streams[] = {"blocking", "legacy", "per_thread", "non_blocking", NULL};
static const char *const fields[] = {FIELDS(NAME) NULL};
static const size_t offsets[] = {FIELDS(OFFSET)};

static int line_number;

static _Noreturn void refuse(const char *word) {
  fprintf(stderr, "line %d: '%s' has no meaning here\n", line_number, word);
  exit(2);
}

static int index_of(const char *word, const char *const *names) {
  for (int i = 0; names[i]; i++)
    if (strcmp(word, names[i]) == 0)
      return i;
  refuse(word);
}

static int value_of(const char *field, const char *text) {
  if (strcmp(field, "map") == 0)
    return index_of(text, map_types);
  if (strcmp(field, "stream") == 0)
    return index_of(text, streams);
  char *end = NULL;
  const long value = strtol(text, &end, 10);
  if (end == text || *end)
    refuse(text);
  return (int)value;
}

static void read_operation(const char *action, char **rest, struct operation *operation) {
  *operation = (struct operation){.line = line_number, .action = index_of(action, actions)};
  for (char *word; (word = strtok_r(NULL, " \n", rest)) && *word != '#';) {
    char *value = strchr(word, '=');
    if (!value)
      refuse(word);
    *value++ = 0;
    *(int *)((char *)operation + offsets[index_of(word, fields)]) = value_of(word, value);
  }
}

int read_program(FILE *file, struct program *program) {
  program->thread_count = 0;
  for (char line[512]; fgets(line, sizeof line, file);) {
    line_number++;
    char *rest = NULL;
    const char *word = strtok_r(line, " \n", &rest);
    if (!word || *word == '#')
      continue;
    if (strcmp(word, "end") == 0)
      return 1;
    const int last = program->thread_count - 1;
    if (strcmp(word, "pthread") == 0 || strcmp(word, "omp_thread") == 0) {
      if (program->thread_count == most_threads)
        refuse(word);
      program->uses_pthreads = *word == 'p';
      program->lengths[program->thread_count++] = 0;
    } else if (last < 0 || program->lengths[last] == most_operations) {
      refuse(word);
    } else {
      read_operation(word, &rest, &program->operations[last][program->lengths[last]++]);
    }
  }
  return 0;
}
