#import "../common.typ": *

#let ceilings = setting.ceilings

= Method <method>

== Machine and builds <machine>

#let host = builds.host
The device is #setting.device#if setting.gpu [#if host.drivers != () [, with driver
    #listed(host.drivers)]#if host.processors != () [, on a host with #listed(host.processors)]].
#if host.count > 1 [The study's shards ran on #host.count hosts.]
#if true in host.virtual [
  *#if host.count > 1 or false in host.virtual [At least one host] else [The host] is a virtual machine*,
  whose cores other tenants may slow.
] else if host.virtual == () [
  The records do not say whether the host is a virtual machine.
] else [The host reports no hypervisor.]
#if ceilings != none [
  In microbenchmarks the device sustains #ceilings.bytes_per_second from memory,
  #ceilings.float32_per_second in single precision#if ceilings.float64_per_second == none [, and it
    has no double precision] else [ and #ceilings.float64_per_second in double].
  #if setting.gpu [
    Uploads from pageable memory reach #ceilings.upload_bytes_per_second, and an empty kernel with
    the wait for it takes #ceilings.round_trip_seconds.
  ]
  We call the single-precision operations that it sustains for each byte the _machine characteristic
  ratio_; here it is #ceilings.ratio. A case is _data-intensive_ if its operations a byte lie below
  that ratio, and _compute-intensive_ otherwise.
] else [The device's sustained rates were not measured in this run.]

#let through-opencl = builds.frameworks.filter(each => each.opencl).map(each => each.name)
#if through-opencl != () and setting.kind != "opencl" [
  The #agree(through-opencl.len(), "framework", "frameworks") #names(through-opencl, most: 12) *ran through OpenCL*#if setting.gpu [, and not through CUDA], so
  #agree(through-opencl.len(), "its", "their") times include the cost of that driver and its compiler.
]
@builds has the versions that each framework reported.
#if builds.caveats != () [
  Whoever ran the study adds what the records cannot show:
  #list(..builds.caveats)
]

== Timing

_Resident_ is one call and the wait for it, with the inputs on the device;
outputs and temporaries are allocated inside the clock, from a warm pool where there is one, in the
baseline too.
#if "end_to_end" in setting.modes [_End to end_ adds the copies from and to pageable host memory.]
#if "cold" in setting.modes [
  _Cold_ is a new process with empty caches, from the framework's import to the first result.
]
#if "warm_start" in setting.modes [
  A _warm start_ is a new process whose disk caches are filled, from the framework's import to the first result.
]
#if "queued" in setting.modes [_Queued_ is many resident calls and one wait, divided by their number.]
A native variant's clock runs in native code#if hand-written [, so no
  Python runs in the baseline's time]. Times are resident unless we say otherwise.

Repeating a call inside one process misses the variation between processes @kalibera. The unit of
replication is therefore a _round_: a fresh process for each variant, with the baseline timed beside
it on every case, in a seeded order and with no other job of the study running. This run has
#between(setting.rounds) round#if setting.rounds.high != "1" [s]. Before each call the
last-level cache is overwritten, outside the clock. Calls repeat until they are steady, and are then
sampled until their median is stable or a budget is spent. A ratio is the geometric mean of the
rounds' paired ratios, with a #setting.confidence $t$-interval on their logarithms, so that no figure
goes without its uncertainty @hoefler. Means across cases are geometric, over one set of cases that all the
compared variants ran. The cases of one round share a process, so they count as one observation.

Each case is checked at the size that is timed, between two calls on other data, so that a stale
output fails. Lazy frameworks make it easy to time nothing. A variant is therefore refused if it
leaves its work for the download, remembers results, or beats the hardware's peak rates.

== A noisy host <noise>

A core of a shared host changes speed, which slows an interpreter more than a native launch, so no
ratio cancels it.
#if gate != none [
  A _canary_, a fixed piece of host work, is therefore timed just before and just
  after each sample. The sample counts only if both are within #gate.margin of the study's quiet
  speed. Its own time plays no part, so this _gate_ cannot favour short samples. A round with too few
  quiet samples is dropped, and a case that is left with under two rounds, or whose baseline is, is
  _disturbed_. It is marked in the figures, and enters no mean, verdict or fit.
  #if gate.ungated > 0 [Of the timed cases, #gate.ungated had no canaries, so nothing is known of their host.]
] else [
  *In this run the samples were not checked against the host's speed*, so any may have met a slow
  spell. Such a spell raises the overhead of interpreted frameworks, and one that lasts through all
  the rounds does not widen the interval.
]

#if not traced [
  This run holds no traces, so the paper does not split overhead into causes.
] else [
  #include "attribution.typ"
]
