# Any key can be overridden: `snakemake --cores all --config preset=smoke frameworks=cupy,jax`.
# sarbench/config.py is the schema, and docs/running.md describes each key.

preset: standard
out: results/local

presets:
  smoke:
    rounds: 2
    cold_rounds: 2
    cold_problems: [calibrate]
    traces: true
    limits: {sample_seconds: 0.002, call_seconds: 2, timeout_seconds: 120}
    sweeps:
      cpu: &tiny
        sides: [48, 96]
        anchor: 96
        intensities: {echo: [1]}
        ranks: [2]
      cuda: *tiny

  standard:
    rounds: 5
    cold_rounds: 3
    cold_problems: [coherence]
    traces: true
    limits: {sample_seconds: 0.01, call_seconds: 0.5, timeout_seconds: 180}
    sweeps:
      cpu:
        sides: [64, 256, 1024]
        anchor: 256
        intensities:
          multilook: [2, 8, 16]
          coherence: [3, 11, 21]
          despeckle: [8, 32]
          detect: [1, 8, 16]
          compress: [256, 4096, 16384]
          echo: [1, 64, 256]
          backproject: [4, 64, 128]
        extra:
          - &launches {problem: despeckle, side: 32, intensity: 16}  # nothing but launches
        ranks: [2]
      cuda:
        sides: [256, 1536, 3072, 6144]
        anchor: 1536
        intensities: &sparse
          multilook: [8, 16]
          coherence: [11, 21]
          despeckle: [8, 32]
          detect: [8, 16]
          compress: [4096, 16384]
          echo: [1, 4096]
          backproject: [4, 64]
        extra:
          - *launches
          - {problem: echo, side: 1536, intensity: 256}
          - {problem: backproject, side: 1536, intensity: 256}
        ranks: [2, 4]

  full:
    rounds: 10
    cold_rounds: 5
    cold_problems: [calibrate, multilook, coherence, despeckle, detect, compress, echo, backproject, image]
    everything: true
    traces: true
    limits: {sample_seconds: 0.2, call_seconds: 10, timeout_seconds: 900}
    sweeps:
      cpu:
        sides: [32, 64, 128, 256, 512, 1024, 2048, 4096]
        anchor: 512
        extra: [*launches]
        ranks: [2, 3, 4]
        intensities: &dense
          multilook: [1, 2, 8, 16, 32]
          coherence: [3, 7, 11, 15, 21]
          despeckle: [1, 4, 8, 16, 32, 64]
          detect: [1, 2, 8, 16]
          compress: [64, 256, 4096, 16384, 65536]
          echo: [1, 4, 64, 256, 1024, 4096]
          backproject: [1, 8, 128, 512, 2048]
          image: [8, 128, 512, 2048]
      cuda:
        sides: [64, 128, 256, 512, 1024, 2048, 4096, 8192]
        anchor: 2048
        intensities: *dense
        extra:
          - *launches
          - {problem: backproject, side: 4096, intensity: 2048}
        ranks: [2, 3, 4]

  # For `sarbench telescope --check`: a GPU and the CPU split one image. See docs/cluster.md.
  mixes:
    rounds: 3
    cold_rounds: 2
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
    cold_rounds: 2
    cold_problems: []
    traces: true
    limits: {sample_seconds: 0.05, call_seconds: 2, timeout_seconds: 180, sustain_seconds: 0}
    sweeps:
      cpu: {sides: [1024], anchor: 1024}
      cuda: {sides: [6144], anchor: 6144}

  twin:
    rounds: 10
    cold_rounds: 2
    cold_problems: []
    everything: true
    limits: {sample_seconds: 0.01, call_seconds: 0.5, timeout_seconds: 180}
    sweeps:
      cpu: {sides: [256, 512], anchor: 256}
      cuda: {sides: [1536, 3072], anchor: 1536, intensities: *sparse}
