# Any key can be overridden: `snakemake --cores all --config preset=smoke frameworks=cupy,jax`.
# sarbench/study/config.py is the schema, and docs/running.md describes each key.
# What names a problem, such as the intensities to sweep, is in each workload's presets.yaml.

preset: standard
out: results/local

presets:
  smoke:
    rounds: 2
    traces: true
    limits: {sample_seconds: 0.002, call_seconds: 2, timeout_seconds: 120, quiet_margin: 0}
    sweeps:
      cpu: &tiny {sides: [48, 96], anchor: 96, ranks: [2]}
      cuda: *tiny

  standard:
    rounds: 5
    brief_beside_gpu: true
    traces: true
    limits: {sample_seconds: 0.01, call_seconds: 0.5, timeout_seconds: 180}
    sweeps:
      cpu: {sides: [64, 256, 1024], anchor: 256, ranks: [2]}
      cuda: {sides: [256, 1024, 4096], anchor: 1024, queued: [256, 4096], ranks: [2, 4]}

  full:
    rounds: 10
    cold_rounds: 5
    everything: true
    traces: true
    limits: {sample_seconds: 0.2, call_seconds: 10, timeout_seconds: 900}
    sweeps:
      cpu: {sides: [32, 64, 128, 256, 512, 1024, 2048, 4096], anchor: 512, ranks: [2, 3, 4]}
      cuda: {sides: [64, 128, 256, 512, 1024, 2048, 4096, 8192], anchor: 2048, ranks: [2, 3, 4]}

  # For `sarbench telescope --check`: a GPU and the CPU split one image. See docs/cluster.md.
  mixes:
    rounds: 3
    cold_problems: []
    traces: true
    limits: {sample_seconds: 0.05, call_seconds: 2, timeout_seconds: 180, sustain_seconds: 0}
    sweeps:
      cpu: {sides: [128, 512, 1024], anchor: 1024, ranks: [2]}
      cuda:
        sides: [768, 3072]
        anchor: 3072
        mixes: [{ranks: 2, cpus: 1, cpu_share: 0.1}]

  # The two studies that `snakemake --cores all validate` runs.
  planted:
    rounds: 3
    cold_problems: []
    traces: true
    limits: {sample_seconds: 0.05, call_seconds: 2, timeout_seconds: 180, sustain_seconds: 0}
    sweeps:
      cpu: {sides: [1024], anchor: 1024}
      cuda: {sides: [6144], anchor: 6144}

  twin:
    rounds: 10
    cold_problems: []
    everything: true
    limits: {sample_seconds: 0.01, call_seconds: 0.5, timeout_seconds: 180}
    sweeps:
      cpu: {sides: [64, 256], anchor: 256}
      cuda: {sides: [256, 1536], anchor: 256}
