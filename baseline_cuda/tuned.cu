// Tiled backprojection. The other problems run the plain kernels.
#include "problems.cuh"
// After the plain kernels, on which it falls back.
#include "backproject_tiled.cuh"

extern "C" Function prepare_backproject(const Shapes& shapes, const Parameters& parameters) {
  const tiled::Scene scene{int(shapes[0][0]),
                           int(shapes[0][1]),
                           parameters.integer("shape", 0),
                           parameters.integer("shape", 1),
                           parameters.real("spacing"),
                           1 / parameters.real("dr"),
                           2 * parameters.real("f_ref") / LIGHT_SPEED};
  // The most bins that a tile can span, whichever way the radar looks.
  const double span = 2 * (tiled::HALF_DIAGONAL * scene.spacing * scene.bins_per_metre + 4);
  // In less than a tile, the few pixels could all lie where the expansion is weakest.
  if (span > 512 || std::min(scene.rows, scene.columns) < tiled::SIDE)
    return plain_backproject(shapes, parameters);
  const auto kernel = span <= 128   ? tiled::backproject<128>
                      : span <= 256 ? tiled::backproject<256>
                                    : tiled::backproject<512>;
  const dim3 grid(blocks(scene.columns, tiled::SIDE), blocks(scene.rows, tiled::SIDE));
  return [=](const Inputs& in) {
    Array image = empty({Dtype::complex64, {scene.rows, scene.columns}});
    kernel<<<grid, tiled::THREADS>>>(in[0].as<float2>(), in[1].as<double>(), in[2].as<double>(),
                                     image.as<float2>(), scene);
    return image;
  };
}
