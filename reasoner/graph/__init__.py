"""Files, imports, entailment and raw findings."""
