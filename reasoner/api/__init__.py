"""The facades: KnowledgeBase, Network and Posterior."""
