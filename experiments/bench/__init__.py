"""The speed benchmarks behind `coldstart bench`."""
