// Detection that reads the image once, and writes one bit a pixel.
//
// One launch marks the detections, from rings that are all `window_sums`: in registers if the ring is
// narrow, and else in shared memory. A second counts and lists the marks. The rings that are swept
// and checked are compiled one by one. One more kernel takes any other ring as an argument.
//
// Error bound. A threshold is a sum of its ring's own cells, none of them negative, at most
// 2 (training + guard) + 4 additions deep, so it is within that many parts in 2^24, and two more.
#pragma once

#include "detect_any.cuh"
#include "detect_strips.cuh"
#include "detect_tiles.cuh"

extern "C" Function prepare_detect(const Shapes& shapes, const Parameters& parameters) {
  const int rows = shapes[0][0], columns = shapes[0][1];
  const int guard = parameters.integer("guard"), training = parameters.integer("training");
  const float factor = parameters.real("factor");
  if (guard == 1 && training == 3) return tuned::narrow_detect<1, 3>(rows, columns, factor);
  if (guard == 2) {
    switch (training) {
      case 1: return tuned::narrow_detect<2, 1>(rows, columns, factor);
      case 2: return tuned::narrow_detect<2, 2>(rows, columns, factor);
      case 4: return tuned::narrow_detect<2, 4>(rows, columns, factor);
      case 8: return tuned::tiled_detect<2, 8>(rows, columns, factor);
      case 16: return tuned::tiled_detect<2, 16>(rows, columns, factor);
    }
  }
  const tuned::Ring ring{guard, training, factor};
  // The widest rings leave a tile no room.
  if (ring.reach() > 160 || columns > tuned::MAX_COLUMNS) return plain_detect(shapes, parameters);
  if (ring.reach() > 16) return tuned::any_tiled_detect<8, 384, 2>(rows, columns, ring);
  return tuned::any_tiled_detect<8, 256, 6>(rows, columns, ring);
}
