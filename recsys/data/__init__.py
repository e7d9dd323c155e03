"""The arrays that models read and return, and how to split and score them."""
