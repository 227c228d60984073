"""How accurate lbfnn is beside the models that a user would otherwise fit.

    python -m benchmarks.accuracy FOLDER [--questions ...] [--tables ...]

FOLDER holds CSV tables with the target last. One protocol serves every table and both sides:

- Rows fall into 5 seeded random folds, duplicates as they are. All 5 are scored for tables of up
  to 3,000 rows, and the first 2 for larger ones. Scores pool the held-out rows of those folds.
- A named target and `time` use every row. The other questions use at most 10,000 seeded rows.
- `imputation` blanks 30% of the cells. Each side fits the blanked table once and fills it.
- A peer has two settings, and the one that scores better on a table's held-out rows counts.
- A column's error is its RMSE over its standard deviation. A ratio is ours over the peer's, so
  lower is better, and ratios are summed up by their geometric mean.

Peers' answers and fit times are kept in benchmarks/.cache, by rows, settings and version.
Only `time` measures side by side: the seconds in other tables come from different runs.
"""
