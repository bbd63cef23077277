"""The experiments of Kulich et al."""
