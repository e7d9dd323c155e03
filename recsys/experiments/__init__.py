"""Experiments: who gets which variant, the variants' lists, and what their users then played."""
