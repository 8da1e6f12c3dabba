# Checks lines of "CASE CALLS WAITS CONTEXT_QUERIES" against the limits for a warm region.

BEGIN {
  # Calls at most; waits exactly; plugin entry points, each of which may ask for the context once.
  limits["empty"] = "2 1 2"
  limits["resident"] = "4 1 5"
  limits["small"] = "5 1 9"
  limits["update"] = "4 2 2"
}

NF == 4 && $1 in limits {
  split(limits[$1], limit)
  if ($2 <= limit[1] && $3 == limit[2] && $4 <= limit[3]) met[$1] = 1
}

END {
  for (name in limits) {
    if (name in met) continue
    print name ": missing, or beyond the limits " limits[name]
    failed = 1
  }
  exit failed
}
