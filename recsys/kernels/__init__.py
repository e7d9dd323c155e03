"""The compiled core: a row of a sparse product, masked, cut to its top k.

`accumulate` sums a row into a dense accumulator and `select` keeps its best entries. The other
modules put those two together for a plain product, a walk, a similarity and a prediction.
"""
