// Moves an array out of the CPU's caches. Overwriting would not do: a server's cache is hundreds of
// megabytes, and is shared with other machines.
#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace {

constexpr uintptr_t LINE = 64;

template <class Flush>
void each_line(const void* memory, size_t bytes, Flush flush) {
  const uintptr_t first = reinterpret_cast<uintptr_t>(memory);
  for (uintptr_t line = first / LINE * LINE; bytes && line < first + bytes; line += LINE) flush(line);
}

}  // namespace

// It does nothing on processors other than these two.
extern "C" void sarbench_flush(const void* memory, size_t bytes) {
#if defined(__x86_64__)
  // The older instruction waits for each line in turn.
  static const bool has_unordered = [] {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_CLFLUSHOPT;
  }();
  if (has_unordered)
    each_line(memory, bytes, [](uintptr_t line) { asm volatile("clflushopt (%0)" ::"r"(line) : "memory"); });
  else
    each_line(memory, bytes, [](uintptr_t line) { asm volatile("clflush (%0)" ::"r"(line) : "memory"); });
  asm volatile("mfence" ::: "memory");
#elif defined(__aarch64__)
  each_line(memory, bytes, [](uintptr_t line) { asm volatile("dc civac, %0" ::"r"(line) : "memory"); });
  asm volatile("dsb sy" ::: "memory");
#endif
}
