// Makes the file `ran` as soon as it is loaded.
#include <fcntl.h>

__attribute__((constructor)) static void leave_mark(void) { creat("ran", 0644); }
