"""The delivery that the solver never sees, on which its extractor is tried.

Start at `delivery`. It holds one archive for each feature, from `tars`, `zips` or `cpios`, and each
is a `case`: its bytes, what it holds, and what a reader that lacks the feature takes from it.
"""
