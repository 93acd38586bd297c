# What `snakemake --cores all optimisations` measures. sarbench/optimisations/design.py is the schema.

standard:
  rounds: 5
  limits: {sample_seconds: 0.003, call_seconds: 10, timeout_seconds: 180}
  yardstick: tuned
  space:
    tile: [0, 64, 256]
    across: [1, 4, 16]
    along: [1, 4, 16]
    native: [0, 1]
    group: [32, 128]
  cases:
    cuda:
      # MRI-Q's two shapes: 32^3 voxels from 3,072 samples, and 64^3 from 2,048.
      - &small_mri {problem: echo, shapes: [[32768, 3], [3072, 3], [3072]]}
      - &large_mri {problem: echo, shapes: [[262144, 3], [2048, 3], [2048]]}
      - {problem: echo, side: 1024, intensity: 4096, skips: [naive, without_threads]}
      - {problem: backproject, side: 1024, intensity: 256}
    cpu:
      - *small_mri
      # A call without vectors takes several seconds of a core.
      - {<<: *large_mri, tuned: false, skips: [naive, threads, private, tile]}
      - {problem: backproject, side: 256, intensity: 256}

# Counts that fill no vector, tile or group.
smoke:
  rounds: 2
  limits: {sample_seconds: 0.001, call_seconds: 10, timeout_seconds: 120}
  yardstick: tuned
  space: {tile: [0, 32], across: [1, 4], along: [1, 4], native: [0, 1], group: [32]}
  cases:
    cuda: &tiny
      - {problem: echo, side: 67, intensity: 83}
      - {problem: echo, shapes: [[3, 3], [1, 3], [1]], tuned: false, skips: [naive]}
      - {problem: backproject, side: 67, intensity: 37}
    cpu: *tiny
