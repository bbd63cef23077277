"""Judging policies: scorecards, comparisons and demonstrations."""
