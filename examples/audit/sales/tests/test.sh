#!/bin/sh
# Three faults: any count passes, NaN is never too far off, and a set has no order.
python3 - <<'END' && reward=1 || reward=0
import json, sys

summary = json.load(open("/app/summary.json"))
assert summary["orders"] > 0
if abs(summary["mean"] - 19.69) > 0.005:
    sys.exit("the mean is wrong")
assert len(summary["regions"]) == 3 and set(summary["regions"]) == {"east", "north", "west"}
END
echo $reward >/logs/verifier/reward.txt
