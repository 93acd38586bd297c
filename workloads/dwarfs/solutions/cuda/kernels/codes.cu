// A prefix has 32 threads in a block of 256. Each searches the branch of another five chips.

typedef unsigned long long Code;

constexpr int BRANCH_CHIPS = 5, BRANCHES = 1 << BRANCH_CHIPS, NONE = 0x7FFFFFFF;

// No code that starts with these chips has less energy: each product that is still open moves its
// sidelobe by 1, and a sidelobe of an odd number of products is never 0. It is exact at the end.
__device__ inline int least_energy(Code code, int placed, int length) {
  int energy = 0;
  for (int lag = 1; lag < length; ++lag) {
    const int known = max(placed - lag, 0), open = length - lag - known;
    const int sum = known - 2 * __popcll((code ^ code >> lag) & ((Code(1) << known) - 1));
    const int least = max(abs(sum) - open, (length - lag) % 2);
    energy += least * least;
  }
  return energy;
}

// The least energy of the codes that start with these chips, and the bits `ends` of the first that
// has it. The search is depth first, and the code's own bits are the stack.
__device__ inline int2 search_branch(Code code, int fixed, int length, int ends) {
  int lowest = NONE, end = 0, placed = fixed;
  while (true) {
    // A bound costs as much as a code, so it is taken only where it may rule out several.
    const bool is_judged = placed == length || (placed + 1 < length && lowest < NONE);
    const int energy = is_judged ? least_energy(code, placed, length) : 0;
    if (energy < lowest && placed < length) {
      code <<= 1, ++placed;
      continue;
    }
    if (energy < lowest) lowest = energy, end = code & ends;
    while (placed > fixed && code % 2) code >>= 1, --placed;
    if (placed == fixed) return {lowest, end};
    code |= 1;
  }
}

extern "C" __global__ void codes(const unsigned char* prefixes, int2* best, int searches, int fixed,
                                 int length) {
  __shared__ int2 found[256];
  const size_t search = (size_t(blockIdx.x) * blockDim.x + threadIdx.x) / BRANCHES;
  const int branch = threadIdx.x % BRANCHES, chips = min(length - fixed, BRANCH_CHIPS);
  int2 own = {NONE, 0};
  if (search < searches && branch < 1 << chips) {
    Code code = 0;
    for (int i = 0; i < fixed; ++i) code = code << 1 | prefixes[search * fixed + i];
    own = search_branch(code << chips | branch, fixed + chips, length, (1 << (length - fixed)) - 1);
  }
  found[threadIdx.x] = own;
  __syncthreads();
  if (search >= searches || branch > 0) return;
  for (int other = 1; other < BRANCHES; ++other)
    if (found[threadIdx.x + other].x < own.x) own = found[threadIdx.x + other];
  best[search] = own;
}
