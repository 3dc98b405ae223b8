"""The ways to add up kernels, and the planner that picks among them."""
