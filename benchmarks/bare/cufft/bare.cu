// The cuFFT call of the tuned `compress`, alone. The samples are placed once, in the first call, which
// is never timed. So this is a floor and no solution: it is right only while its input stays the same.
#include "../../../baseline_cuda/tuned/padding.cuh"

extern "C" Function prepare_compress(const Shapes& shapes, const Parameters& parameters) {
  const tuned::PaddedTransform transform(shapes[0][0], shapes[0][1], parameters.integer("bins"));
  return [=, placed = false](const Inputs& in) mutable {
    if (!std::exchange(placed, true)) transform.place(in[0]);
    return transform.run();
  };
}
