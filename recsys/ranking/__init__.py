"""From models' scores to lists: candidates, features, the learned reranker, and explanations."""
