// Backprojection on every rung of the ladder. lanes.cl explains the switches.
// All keep the plain algorithm: range, bin and phase are float64 until the phase is within one turn.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef VECTOR(double) doubles;
#define CONVERT(type, vector) JOIN(convert_, VECTOR(type))(vector)

// The profiles from pulse `first` on, each read at its lane's `t`. They are 0 outside their bins.
floats interpolate(global const float2* profiles, int first, int pulses, int bins, doubles t, floats* im) {
  GATHER(int, pulse, first + along);
  const VECTOR(int) inside = CONVERT(int, t >= 0 && t < bins - 1) && pulse < pulses;
  const doubles safe = t >= 0 && t < bins - 1 ? t : 0;
  const VECTOR(int) whole = CONVERT(int, safe);
  const floats fraction = CONVERT(float, safe - CONVERT(double, whole));
  int bin[LANES];
  UNPACK(whole, bin);
  float2 near[LANES], far[LANES];
#pragma unroll
  for (int lane = 0; lane < LANES; ++lane) {
    global const float2* profile = profiles + (size_t)min(first + lane / ACROSS, pulses - 1) * bins;
    near[lane] = profile[bin[lane]];
    far[lane] = profile[bin[lane] + 1];
  }
  GATHER(float, near_re, near[lane].x);
  GATHER(float, near_im, near[lane].y);
  GATHER(float, far_re, far[lane].x);
  GATHER(float, far_im, far[lane].y);
  *im = inside ? near_im + fraction * (far_im - near_im) : 0;
  return inside ? near_re + fraction * (far_re - near_re) : 0;
}

// turns_per_metre is 2 f_ref / c.
kernel void backproject(global const float2* profiles, global const double* antenna,
                        global const double* reference_range, global float2* image, int pixels,
                        int pulses, int bins, int columns, double spacing, double bins_per_metre,
                        double turns_per_metre) {
#if TILE
  local double tile[4][TILE] __attribute__((aligned(64)));
#endif
  const int passes = passes_for(pixels), span = TILE ? TILE : pulses, rows = pixels / columns;
  for (int pass = 0; pass < passes; ++pass) {
    // A work-item past the end goes on below the image, since it must reach every barrier.
    const int first = (get_global_id(0) * passes + pass) * ACROSS;
    GATHER(double, x, ((first + across) % columns - columns / 2) * spacing);
    GATHER(double, y, ((first + across) / columns - rows / 2) * spacing);
    floats re = 0, im = 0;
#if !PRIVATE
    deposit(image, first, pixels, 0, 0, false);
#endif

    for (int start = 0; start < pulses; start += span) {
#if TILE
      // The group reads each pulse's geometry once. The profiles stay in global memory.
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int k = get_local_id(0); k < TILE; k += get_local_size(0)) {
        const int pulse = min(start + k, pulses - 1);
        for (int axis = 0; axis < 3; ++axis) tile[axis][k] = antenna[3 * pulse + axis];
        tile[3][k] = reference_range[pulse];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
#endif
      for (int k = 0; k < min(span, pulses - start); k += ALONG) {
        const int pulse = start + k;
#if TILE
        GATHER(double, ax, tile[0][k + along]);
        GATHER(double, ay, tile[1][k + along]);
        GATHER(double, az, tile[2][k + along]);
        GATHER(double, centre, tile[3][k + along]);
#else
        GATHER(double, ax, antenna[3 * min(pulse + along, pulses - 1)]);
        GATHER(double, ay, antenna[3 * min(pulse + along, pulses - 1) + 1]);
        GATHER(double, az, antenna[3 * min(pulse + along, pulses - 1) + 2]);
        GATHER(double, centre, reference_range[min(pulse + along, pulses - 1)]);
#endif
        const doubles d = sqrt((x - ax) * (x - ax) + (y - ay) * (y - ay) + az * az) - centre;
        const doubles turns = d * turns_per_metre;
        floats z_im, cosine;
        const floats z_re = interpolate(profiles, pulse, pulses, bins, d * bins_per_metre + bins / 2, &z_im);
        const floats sine = sine_cosine(2 * M_PI_F * CONVERT(float, turns - rint(turns)), &cosine);
#if PRIVATE
        re = re + z_re * cosine - z_im * sine;
        im = im + z_re * sine + z_im * cosine;
#else
        deposit(image, first, pixels, z_re * cosine - z_im * sine, z_re * sine + z_im * cosine, true);
#endif
      }
    }
#if PRIVATE
    deposit(image, first, pixels, re, im, false);
#endif
  }
}
