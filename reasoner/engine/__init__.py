"""Plans and kernels for exact inference. Arrays only, no RDF."""
