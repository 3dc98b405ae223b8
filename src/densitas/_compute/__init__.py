"""Compilation, the thread pool and vector primitives. No statistics."""
