// One process runs a library built by GCC and one built by Clang, both on the device.
// VENDORS: cuda
// RUN: gcc-12 -O2 %{inputs}/library.c -o by-gcc.so $(%gangway flags gcc-12 cuda) -shared -fPIC
// RUN: %{cc} -O2 %{inputs}/library.c -o by-clang.so %{flags} -shared -fPIC
// RUN: %{cc} -O2 %s -o %t
// RUN: %expect device -- %run -- %t ./by-gcc.so ./by-clang.so ./by-gcc.so ./by-clang.so
// RUN: %expect device -- %run -- %t ./by-clang.so ./by-gcc.so ./by-clang.so

#include <dlfcn.h>
#include <stdio.h>

/// As Python does, it keeps each library's OpenMP runtime out of the other's sight.
int main(int count, char **arguments) {
  const int on_device = 1;
  int value = 0;
  int places = 0;
  for (int index = 1; index < count; ++index) {
    void *library = dlopen(arguments[index], RTLD_NOW | RTLD_LOCAL);
    places |= ((int (*)(int *))dlsym(library, "add_in_library"))(&value);
  }
  printf("%s answer: %s\n", value == count - 1 ? "right" : "wrong",
         places == on_device ? "device" : "host");
}
