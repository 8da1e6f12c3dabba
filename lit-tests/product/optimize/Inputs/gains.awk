# Takes the counts of a plain run, and then those of a rewritten one. Fails unless the warp
# instructions have fallen `times` times, with no more sectors, no malloc and no system-wide fence.
NR == FNR { before[$1] = $2; next }
{ after[$1] = $2 }
END {
  print before["warp_instructions"], "instructions became", after["warp_instructions"]
  exit !(after["warp_instructions"] > 0 &&
         before["warp_instructions"] >= times * after["warp_instructions"] &&
         after["memory_sectors"] <= before["memory_sectors"] &&
         before["device_mallocs"] > 0 && after["device_mallocs"] == 0 &&
         before["system_fences"] > 0 && after["system_fences"] == 0)
}
