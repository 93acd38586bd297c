"""The study of what each optimisation buys. See docs/optimisations.md."""
