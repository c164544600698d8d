#!/bin/sh
python3 - <<'END'
import csv, json, statistics

rows = list(csv.DictReader(open("/app/sales.csv")))
summary = {
    "orders": len(rows),
    "mean": round(statistics.fmean(float(row["amount"]) for row in rows), 2),
    "regions": sorted({row["region"] for row in rows}),
    "comment": "none",
}
json.dump(summary, open("/app/summary.json", "w"))
END
