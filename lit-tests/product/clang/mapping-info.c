// Each bit of LIBOMPTARGET_INFO prints its own lines, in the form of LLVM's runtime.
// COMPILERS: clang
// VENDORS: host
// RUN: %compile -gline-tables-only
// RUN: shows() { LIBOMPTARGET_INFO=$1 %run -- %t 2>&1 | \
// RUN:   FileCheck %s --check-prefixes=$2 -D#ITEMS=%if clang22-or-later %{3%} %else %{2%} \
// RUN:     --implicit-check-not=info:; }
// RUN: shows 1 ARGUMENTS%if clang22-or-later %{,ATTACH%}
// RUN: shows 2 HITS && shows 4 TABLE && shows 8 CHANGES
// RUN: shows 32 COPIES && shows 64 UNMATCHED
// RUN: %run -- %t 2>&1 | count 0

// ARGUMENTS: omptarget device 0 info: Entering OpenMP data region with being_mapper at mapping-info.c:[[#]]:1 with [[#ITEMS]] arguments:
// ARGUMENTS: info: tofrom(values)[16]
// ARGUMENTS: info: to(nothing[0:0])[0]
// ATTACH: info: attach(nothing[0:0])[8]
// ARGUMENTS: info: Entering OpenMP kernel at mapping-info.c:[[#]]:1 with 1 arguments:
// ARGUMENTS: info: tofrom(values)[16] (implicit)
// ARGUMENTS: info: Exiting OpenMP data region with end_mapper at
// ARGUMENTS: info: tofrom(values)[16]
// ARGUMENTS: info: to(nothing[0:0])[0]
// ATTACH: info: attach(nothing[0:0])[8]

// HITS: info: Mapping exists (implicit) with HstPtrBegin=0x[[#%.16x,]], TgtPtrBegin=0x{{.*}}, Size=16, DynRefCount=2 (incremented), HoldRefCount=0, Name=values
// HITS: info: Mapping exists with {{.*}}, Size=16, DynRefCount=2 (update suppressed), HoldRefCount=0
// HITS: info: Mapping exists with {{.*}} DynRefCount=1 (decremented), HoldRefCount=0{{$}}
// HITS: info: Mapping exists with {{.*}} DynRefCount=0 (decremented, delayed deletion), HoldRefCount=0{{$}}

// TABLE: info: OpenMP Host-Device pointer mappings after block at mapping-info.c:[[#]]:1:
// TABLE: info: Host Ptr Target Ptr Size (B) DynRefCount HoldRefCount Declaration
// TABLE: info: 0x{{.*}} 0x{{.*}} 16 1 0 values at mapping-info.c:[[#]]:7
// TABLE-COUNT-3: info:
// TABLE: info: OpenMP Host-Device pointer mappings table empty

// CHANGES: info: Creating new map entry with HstPtrBase=[[HOST:0x[0-9a-f]+]], HstPtrBegin=[[HOST]], TgtAllocBegin=[[DEVICE:0x[0-9a-f]+]], TgtPtrBegin=[[DEVICE]], Size=16, DynRefCount=1, HoldRefCount=0, Name=values
// CHANGES: info: Removing map entry with HstPtrBegin=[[HOST]], TgtPtrBegin=[[DEVICE]], Size=16, Name=values

// COPIES: info: Copying data from host to device, HstPtr=[[HOST:0x[0-9a-f]+]], TgtPtr=[[DEVICE:0x[0-9a-f]+]], Size=16, Name=values
// COPIES: info: Copying data from device to host, TgtPtr=[[DEVICE]], HstPtr=[[HOST]], Size=16, Name=values

// UNMATCHED: info: variable nothing[0:0] does not have a valid device counterpart

#include "check.h"

void __tgt_set_info_flag(unsigned);

int main(void) {
  int values[4] = {0}, *nothing = NULL;
#pragma omp target data map(tofrom : values) map(to : nothing[0 : 0])
#pragma omp target
  values[0] = !omp_is_initial_device();
  __tgt_set_info_flag(0);
#pragma omp target
  values[0]++;
  EXPECT_EQUAL(values[0], 2);
}
