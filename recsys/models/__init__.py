"""The maths: arrays in, arrays out, no database."""
