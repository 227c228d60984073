"""Side-by-side measurements against peers. Run each as `python -m benchmarks.NAME`."""
