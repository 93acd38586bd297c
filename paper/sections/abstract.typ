#import "../common.typ": *

#heading(numbering: none)[Abstract]

A benchmark tells how much slower a framework is than #if hand-written [hand-written code] else [a
  baseline], but seldom why.
#if setting.frameworks == 0 [
  This run has times only for #if hand-written { baseline } else [the framework of #baseline], on
  #problems, so it compares no framework.
] else [
  We measure #plural(setting.frameworks, "framework") against #baseline on #problems.
]
#if not setting.gpu [*No GPU was measured: every figure here is a CPU's.*]
#if "smoke" in setting.presets [
  *This is a smoke study on tiny cases, and supports no conclusion about real work.*
]
#if controlled != () [
  We price one abstraction at a time, across #plural(controlled.len(), "pair") of variants that differ
  in that alone.
]
#if causes.regimes.len() > 0 and causes.regimes.values().all(found => found.untraced) [
  The traces see too little of these calls to name a cause.
] else if traced [
  Traces split each overhead into named causes#if kinds.planted.count > 0 [, and recover
    #kinds.planted.met of #plural(kinds.planted.count, "planted overhead") to within
    #checks.validation.planted_tolerance] else [, which this run does not check against planted
    overheads].
]
#if gate != none [
  Samples count only where the host was quiet around them:
  #if gate.remedy != "" [*#gate.tally*] else [#gate.tally]#if disturbed [, and no mean or verdict uses them].
]

#if sizes != () and setting.frameworks > 0 [
  #if setting.frameworks > 1 [Each framework's fastest variant in a style is compared with the others in that style.]
  #for found in extremes [
    #by-style(found)
    #if found.tuned != none [Hand-tuned code takes #found.tuned.low.]
  ]
  #let named = extremes.filter(found => main-cause(found) != none)
  #if named != () [
    #let where(cause) = named.filter(found => main-cause(found) == cause).map(found => found.phrase)
    The largest part of the overhead is
    #listed(named.map(main-cause).dedup().map(cause => [#cause #listed(where(cause))])).
  ]
]
#if setting.gpu [We also test] else [By analogy only, we also test] the five findings of Larsen's
2016 thesis on GPU abstractions. #outcome
#if missed != () [
  The method misses #(checks.validation.count - checks.validation.met) of its own
  #plural(checks.validation.count, "limit"), which puts in doubt #listed(missed.map(kind => kind.doubt)).
]
#if setting.notes != () [The records note conditions that may have changed the times (@threats).]
#if setting.stale.len() > 0 [
  *The records of #plural(setting.stale.len(), "variant") are older than the source*
  (@threats).
]
