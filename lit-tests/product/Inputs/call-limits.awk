# Checks lines of "CASE CALLS WAITS" against the limits for a warm region.

BEGIN {
  # Calls at most, with the questions about the context and the source; waits exactly.
  limits["empty"] = "3 1"
  limits["resident"] = "6 1"
  limits["small"] = "7 1"
  limits["update"] = "6 2"
}

NF == 3 && $1 in limits {
  split(limits[$1], limit)
  if ($2 <= limit[1] && $3 == limit[2]) met[$1] = 1
}

END {
  for (name in limits) {
    if (name in met) continue
    print name ": missing, or beyond the limits " limits[name]
    failed = 1
  }
  exit failed
}
