#import "../common.typ": *

= Threats to validity <threats>

#topic[The code][
  All the measured code is model-written. An expert in one framework might write faster or shorter
  code, and a model's fluency may differ between frameworks. We measure these programs, and not the
  best that each framework allows. Tokens count length: they say nothing of how hard code is to write
  or to debug, and they favour terse languages. Where we supply the framework too, as we do the aspect
  weaver and the global arrays, it was written with these problems in view.
]

#topic[The baseline][
  Overhead is over plain code, so a ratio under 1 does not mean that a framework beats an expert.
  #if setting.other_algorithms > 0 [
    In #plural(setting.other_algorithms, "variant"), some problem uses an algorithm other than the
    plain one, and there a ratio compares algorithms as well as frameworks.
  ]
]

#topic[The machine][
  The results are those of one model of device, and of the versions that were installed.
  #if setting.gpu [
    The host's speed sets the cost of a launch. Backprojection needs double precision, and the
    float64 rate of a data-centre GPU such as the H100 does not carry over to consumer cards.
  ] else [A CPU's launches and transfers are not a GPU's, so nothing here predicts a GPU.]
  The intervals cover the variation between rounds, and not that between machines or days.
  #if setting.runs.len() > 1 [
    The study merges #setting.runs.len() shards, and each overhead is taken within its own.
  ]
  #setting.notes.join(" ")
]

#topic[The work][
  The problems come from one field, and leave out the dense matrix products for which some frameworks
  are built. Each call is timed alone, with a cold cache and a wait at its end; a program that queues
  many calls can hide some of the host's cost.
  #if setting.unavailable.len() > 0 [
    This machine could not run #names(setting.unavailable, most: 12).
  ]
]

#if traced {
  topic[The attribution][
    Causes come from traced calls apart from the timed rounds, and from a stated precedence. Another
    precedence would move overlapped time between them.
  ]
}

#topic[The verdicts][
  We had only the thesis's abstract, so our problems, our thresholds and our classes of framework may
  differ from Larsen's. A verdict that differs from the thesis may reflect that, and not the years
  between. A pooled mean depends on which frameworks are present, and its interval does not cover
  that choice; we therefore also give it without the variant that pulls it hardest.
]

#if setting.stale.len() > 0 {
  topic[Stale records][
    The source of #names(setting.stale, most: 12) has changed since the run. The figures describe the
    code as it was measured.
  ]
}
