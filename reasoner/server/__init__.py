"""The SPARQL endpoint, the JSON API and the workbench. Only worker processes hold a knowledge base."""
