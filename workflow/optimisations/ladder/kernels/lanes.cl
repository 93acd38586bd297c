// What both kernels share. Each is a sum of terms for every output, and the host defines:
//
//   THREADS  1: a work-item for each output.  0: a few work-items, with a long run of outputs each.
//   PRIVATE  1: the sum stays in registers.   0: each term is added to the output in global memory.
//   TILE     the terms that a work-group copies to local memory at a time, or 0 to read them in place.
//   ACROSS   the outputs that a work-item takes at once, in the lanes of a vector.
//   ALONG    the terms that it takes at once, likewise. LANES is ACROSS times ALONG.
//   NATIVE   1: the device's own sine and cosine, whose accuracy OpenCL does not promise.

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#if LANES == 1
#define VECTOR(type) type
#define PACK(lanes) lanes[0]
#define UNPACK(vector, lanes) lanes[0] = vector
#else
#define VECTOR(type) JOIN(type, LANES)
#define PACK(lanes) JOIN(vload, LANES)(0, lanes)
#define UNPACK(vector, lanes) JOIN(vstore, LANES)(vector, 0, lanes)
#endif
typedef VECTOR(float) floats;

// Declares the vector `name`. In each `lane`, `value` is that of output `across` and term `along`.
#define GATHER(type, name, value)                                \
  type name##_lanes[LANES];                                      \
  _Pragma("unroll") for (int lane = 0; lane < LANES; ++lane) {   \
    const int across = lane % ACROSS, along = lane / ACROSS;     \
    (void)across, (void)along, name##_lanes[lane] = (value);     \
  }                                                              \
  const VECTOR(type) name = PACK(name##_lanes)

// Multithreading: how many times a work-item takes ACROSS outputs.
int passes_for(int outputs) {
#if THREADS
  return 1;
#else
  return (outputs - 1) / (ACROSS * (int)get_global_size(0)) + 1;
#endif
}

// Native maths.
floats sine_cosine(floats radians, floats* cosine) {
#if NATIVE
  *cosine = native_cos(radians);
  return native_sin(radians);
#else
  return sincos(radians, cosine);
#endif
}

// Sums the lanes of each output from `first` on, and writes that or adds it to what is there.
void deposit(global float2* out, int first, int outputs, floats re, floats im, bool add) {
  float res[LANES], ims[LANES];
  UNPACK(re, res);
  UNPACK(im, ims);
#pragma unroll
  for (int across = 0; across < ACROSS; ++across) {
    float2 sum = (float2)(res[across], ims[across]);
#pragma unroll
    for (int lane = across + ACROSS; lane < LANES; lane += ACROSS) sum += (float2)(res[lane], ims[lane]);
    if (first + across < outputs) out[first + across] = add ? out[first + across] + sum : sum;
  }
}
