// Gives a driver's block of thread-local variables an alignment of 32 bytes. The LeakSanitizer of
// GCC 12 takes a block that starts 16 bytes into a page for one with an old glibc's header,
// and crashes when the program exits. Its own allocator puts only small blocks there.

namespace {

[[gnu::used, gnu::retain]] alignas(32) thread_local constinit char alignment = 0;

} // namespace
