// The echo, which is also MRI-Q, on every rung of the ladder. lanes.cl explains the switches.
kernel void echo(global const float* wavenumber, global const float* position,
                 global const float2* amplitude, global float2* history, int samples,
                 int scatterers) {
#if TILE
  local float tile[5][TILE] __attribute__((aligned(64)));
#endif
  const int passes = passes_for(samples), span = TILE ? TILE : scatterers;
  for (int pass = 0; pass < passes; ++pass) {
    // A work-item past the end repeats the last sample, since it must reach every barrier.
    const int first = (get_global_id(0) * passes + pass) * ACROSS, last = samples - 1;
    GATHER(float, kx, -2 * M_PI_F * wavenumber[3 * (size_t)min(first + across, last)]);
    GATHER(float, ky, -2 * M_PI_F * wavenumber[3 * (size_t)min(first + across, last) + 1]);
    GATHER(float, kz, -2 * M_PI_F * wavenumber[3 * (size_t)min(first + across, last) + 2]);
    floats re = 0, im = 0;
#if !PRIVATE
    deposit(history, first, samples, 0, 0, false);
#endif

    for (int start = 0; start < scatterers; start += span) {
#if TILE
      // The group reads each scatterer once, and lays each of its numbers out in a row.
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int k = get_local_id(0); k < TILE; k += get_local_size(0)) {
        const int scatterer = min(start + k, scatterers - 1);
        for (int axis = 0; axis < 3; ++axis) tile[axis][k] = position[3 * scatterer + axis];
        const float2 a = start + k < scatterers ? amplitude[scatterer] : 0;
        tile[3][k] = a.x;
        tile[4][k] = a.y;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
#endif
      for (int k = 0; k < min(span, scatterers - start); k += ALONG) {
#if TILE
        GATHER(float, x, tile[0][k + along]);
        GATHER(float, y, tile[1][k + along]);
        GATHER(float, z, tile[2][k + along]);
        GATHER(float, a_re, tile[3][k + along]);
        GATHER(float, a_im, tile[4][k + along]);
#else
        GATHER(float, x, k + along < scatterers ? position[3 * (k + along)] : 0);
        GATHER(float, y, k + along < scatterers ? position[3 * (k + along) + 1] : 0);
        GATHER(float, z, k + along < scatterers ? position[3 * (k + along) + 2] : 0);
        GATHER(float, a_re, k + along < scatterers ? amplitude[k + along].x : 0);
        GATHER(float, a_im, k + along < scatterers ? amplitude[k + along].y : 0);
#endif
        floats cosine;
        const floats sine = sine_cosine(kx * x + ky * y + kz * z, &cosine);
#if PRIVATE
        re = re + a_re * cosine - a_im * sine;
        im = im + a_re * sine + a_im * cosine;
#else
        deposit(history, first, samples, a_re * cosine - a_im * sine, a_re * sine + a_im * cosine, true);
#endif
      }
    }
#if PRIVATE
    deposit(history, first, samples, re, im, false);
#endif
  }
}
