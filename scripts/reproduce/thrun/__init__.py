"""The experiments of Thrun's paper."""
