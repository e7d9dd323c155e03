"""Run from the checkout, as `python -m benchmarks.NAME`. `make bench` runs the speed ones."""
