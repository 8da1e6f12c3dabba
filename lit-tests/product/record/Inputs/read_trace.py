"""Usage: read_trace.py TRACE [COUNTS SUMMARY]

Checks a trace's form and prints its kernels. With the software driver's counts and the text of a
summary, it checks that all three agree."""

import itertools
import json
import re
import sys
from collections import Counter
from operator import itemgetter
from pathlib import Path

events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
slices = [event for event in events if event["ph"] == "X"]
work = [event for event in slices if event["cat"] != "host"]
kernels = [event for event in work if event["cat"] == "kernel"]
queues = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}

assert all(event["ts"] >= 0 and event["dur"] >= 0 for event in slices)
assert {(event["pid"], event["tid"]) for event in work} == queues
for queue in queues:
    own = [event for event in kernels if (event["pid"], event["tid"]) == queue]
    own = sorted((each for each in own if "unfinished" not in each["args"]), key=itemgetter("ts"))
    for first, second in itertools.pairwise(own):
        # CUDA's times are single-precision milliseconds.
        assert first["ts"] + first["dur"] <= second["ts"] + 1, (first, second)

if len(sys.argv) > 2:
    lines = Path(sys.argv[2]).read_text().splitlines()
    counts = Counter({name: int(n) for name, n in map(str.split, lines)})
    summary = Path(sys.argv[3]).read_text()
    launches = sum(map(int, re.findall(r"^  \S.*? +(\d+) +[\d.]+ [mu]?s ", summary, re.MULTILINE)))
    assert len(kernels) == launches == counts["cuLaunchKernel"] + counts["hsa_queued_kernel"] > 0
    for way in "to", "from":
        moved = sum(event["args"]["bytes"] for event in work if event["name"] == f"{way} device")
        assert moved == counts[f"bytes_{way}_device"] > 0, (way, moved, counts)
        assert f"{way} devices: {moved} bytes" in summary, (way, moved)

print("host threads:", len({event["tid"] for event in slices if event["cat"] == "host"}))
for (name, is_unfinished), count in sorted(
    Counter((event["name"], "unfinished" in event["args"]) for event in kernels).items()
):
    print(f"{name}: {count}" + " unfinished" * is_unfinished)
