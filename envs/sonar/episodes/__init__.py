"""Simulated episodes, where the truth, belief and a task meet."""
