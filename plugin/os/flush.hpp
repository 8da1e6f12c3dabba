/// Writes out what the program has buffered, for a process that ends without its exit handlers.
/// Safe under any lock, and on many threads at once.
#pragma once

namespace gangway {

/// C's streams.
void flush_streams();
/// gfortran's units too. It may wait 10 s for a unit's lock or the loader's.
void flush_programs_files();

} // namespace gangway
