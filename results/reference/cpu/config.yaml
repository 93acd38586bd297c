# The config of this run. `make repeat RUN=cpu CONFIG=data=DIR` measures it again.
preset: standard
device: cpu
problems: [sar, dwarfs]
frameworks: [openmp, opencl, numpy, pyopencl, numba, torch, jax, warp, quadrants, aspects, mpi_cuda, pgas]
