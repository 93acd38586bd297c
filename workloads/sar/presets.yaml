# What the radar problems add to each preset of config.yaml. docs/running.md describes the keys.

smoke:
  cold_problems: [calibrate]
  sweeps:
    cpu: &tiny
      intensities: {echo: [1]}
    cuda: *tiny

standard:
  cold_problems: [calibrate, multilook, echo]
  sweeps:
    cpu:
      intensities:
        <<: &shared
          multilook: [8, 16]
          coherence: [11, 21]
          despeckle: [4, 8]
          detect: [8, 16]
          compress: [4096, 16384]
        echo: [1, 64]
        backproject: [4, 64]
      extra:
        - &launches {problem: despeckle, side: 32, intensity: 16}  # nothing but launches
    cuda:
      intensities: {<<: *shared, echo: [1], backproject: [4]}
      extra:
        - *launches
        - {problem: echo, side: 1024, intensity: 256}
        - {problem: backproject, side: 1024, intensity: 256}

full:
  cold_problems: [calibrate, multilook, coherence, despeckle, detect, compress, echo, backproject, image]
  sweeps:
    cpu:
      extra: [*launches]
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
      intensities: *dense
      extra:
        - *launches
        - {problem: backproject, side: 4096, intensity: 2048}
