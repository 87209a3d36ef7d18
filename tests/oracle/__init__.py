"""Random theories with their exact answers, worked out from the language's definition and without the reasoner.

What the language means:  world, contexts, expressions, distributions, theory, findings, enumeration
Drawing at random:        chance, draw_world, draw_contexts, draw_terms, draw_expressions, draw_distributions,
                          draw_theory, draw_wide, draw_findings, cases
What a case exercises:    coverage

In tests/, `python -m oracle SEED [DIRECTORY]` prints one case, and writes its files if given a directory.
"""
