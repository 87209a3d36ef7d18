"""The maritime questions, each asked of a knowledge base."""
