# The study that `make repeat RUN=cpu CONFIG=data=DIR` measures. See docs/reference-run.md.
preset: standard
device: cpu
problems: [sar, dwarfs]
frameworks: [openmp, opencl, numpy, pyopencl, numba, torch, jax, warp, quadrants, aspects, mpi_cuda, pgas]
