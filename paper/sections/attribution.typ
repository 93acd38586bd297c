#import "../common.typ": *

#let tracing = checks.tracing

== Tracing and its distortion

Each variant is traced without its help, apart from the calls that are timed.
#if setting.cupti [CUPTI records all that runs on CUDA. It does not see OpenCL, so there an] else [
  Where a variant runs on OpenCL, an]
interposed library turns on profiling in every queue. A trace holds the kernels and copies on the
device, and the launches, allocations and waits on the host. One that lost events is not used. This
run has #plural(tracing.calls, "usable trace")#if tracing.missing > 0 [, and lacks #tracing.missing].
#if tracing.blind > 0 [
  For #plural(tracing.blind, "variant"), no tracer sees inside the call of the variant or of its
  baseline. Time that belongs to #listed(tracing.unseen) cannot then be told apart.
]
#if tracing.waitless > 0 [
  For #plural(tracing.waitless, "variant"), a trace holds no wait, so waiting counts as work on the host.
]

#if tracing.host != none [
  Tracing slows the launches that it observes. For each variant we fit constants to the difference
  between its traced and untraced calls: the time that the host loses on each request, on resuming after
  a wait and on each node of a graph, and the time that the device loses before each piece of work. Each half of the cases takes the constants that were
  fitted to the other half. We then replay each timeline without them, so that
  a delay which a running kernel hid is not taken off. On a request the host loses #between(tracing.host), with a
  median of #tracing.host.median. Before a piece of work the device loses a median of #tracing.device.median. For scale, an
  untraced launch costs the variants #between(tracing.launch).
  #if tracing.raw != none and tracing.corrected != none [
    The median traced call differs from its untraced time by #tracing.raw.median before the correction,
    and by #tracing.corrected.median after it.
  ]
]

== Attribution <attribution>

Each instant of a call goes to the first of these activities that claims it:
+ _kernel_, while a kernel or a copy within the device runs;
+ _transfer_, while data moves to or from the host#if facts.cluster != none [, and then
  _communication_, while the first of several ranks is in a message or waits for another]\;
+ _compilation_, and then _allocation_, while the host is in a driver call of that kind;
+ _host_ or _transfer_, while a kernel or a transfer has been requested and has not begun;
+ _synchronisation_, while the host waits on an idle device;
+ _host_, whenever else the device is idle.

Host work that a running kernel hides therefore costs nothing. A pool's allocations are invisible to
the driver, and count as _host_. In a cold start, _compilation_ also takes the time to prepare, and
the host time of the first call that a second call does not repeat.

A _cause_ is the variant's time in an activity less the baseline's, so it may be negative. Kernel time
is split in two. The variant's kernels are paired one to one with the baseline's, by likeness of name
and duration. What the pairs differ by is _kernel quality_. The time of those without a partner is
_extra kernels_, which is negative where a variant fuses the baseline's passes. Only _unexplained_ is
a remainder: the overhead measured in the untraced rounds, less all the other causes. Where no
tracer sees inside a call, we call that remainder _not traced_.
