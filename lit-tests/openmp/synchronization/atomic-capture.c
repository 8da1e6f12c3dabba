// Captured values are all different, and swapped values form one chain.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 300 };

int main(void) {
  int tickets[length], previous[length], next = 0, head = -1;
#pragma omp target teams distribute parallel for map(from : tickets, previous)                     \
    map(tofrom : next, head)
  for (int i = 0; i < length; i++) {
    require_device();
#pragma omp atomic capture
    tickets[i] = next++;
#pragma omp atomic capture
    {
      previous[i] = head;
      head = i;
    }
  }
  int taken[length] = {0}, links = 0;
  for (int i = 0; i < length; i++)
    EXPECT(tickets[i] >= 0 && tickets[i] < length && !taken[tickets[i]]++);
  for (int at = head; at != -1 && links <= length; at = previous[at])
    links++;
  EXPECT_EQUAL(links, length);
}
