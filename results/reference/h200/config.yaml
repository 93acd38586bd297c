# The study that `make repeat RUN=h200 CONFIG=data=DIR` measures. See docs/reference-run.md.
preset: standard
problems: [sar, dwarfs]
interpreters:
  cutile: results/repeated/h200-cutile-venv/bin/python
presets:
  standard:
    cold_rounds: 3
    limits: {retained_share: 0.4}
