"""The blend and the friend suggestions: candidates, features, the reranker and its training."""
