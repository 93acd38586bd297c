// The root of the tree on a GPU: one thread an output element, and no tuning.
#include "problems.cuh"

extern "C" Function prepare_backproject(const Shapes& shapes, const Parameters& parameters) {
  return plain_backproject(shapes, parameters);
}
