"""Other benchmarks' results, read into our rows."""
