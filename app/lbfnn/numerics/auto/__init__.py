"""The `auto` network: a committee of mixtures for any split, refined on single columns."""
