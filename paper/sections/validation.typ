#import "../common.typ": *

#let (validation, model, precision) = checks
#let purposes = (
  planted: [_planted_ adds known overheads to a variant, one at a time, and each must land on its
    own cause],
  unexplained: [_unexplained_ bounds the time that no cause accounts for],
  noise: [_noise_ holds the untraced rounds to the same limit, to show how noisy the machine is],
  twin: [_twin_ enters one variant twice, and the two must not differ],
  model: [_model_ bounds the error of predictions on cases held out of the fit],
  edges: [_edges_ asks whether the timeline and the tree agree on controlled edges],
  tuned: [_tuned_ asks whether any framework beats the hand-tuned code],
)

= Validation <validation>

Of the measurements attempted, #setting.measurements passed their check and have a time.
#if setting.setbacks.len() == 0 [None failed or was left out.] else [
  The others have none:
  #listed(setting.setbacks.map(entry => [#entry.count with the status "#entry.name"])).
]
#if setting.failed.len() > 0 [The failures are those of #names(setting.failed).]
#if setting.accuracy != none [
  The lowest signal-to-error ratio that passed is #setting.accuracy.low dB.
]
#if precision != none [
  The interval of a single ratio typically reaches #precision.median above it, and at worst
  #precision.high.
]

#if validation.count == 0 [
  The tests of the method itself, such as the recovery of planted overheads, were not part of this
  run.
] else [
  The method is itself under test (@validation-table), against limits that were set beforehand:
  #validation.kinds.map(kind => purposes.at(kind, default: emph(kind))).join("; ").
  #if validation.passed == validation.count [
    #agree(validation.count, [The one test], [All #validation.count tests]) passed.
  ] else [
    *Of #plural(validation.count, "test"), #(validation.count - validation.passed) failed*
    (#names(validation.failed)), and what rests on #agree(validation.failed.len(), "that check",
    "those checks") should be read with the errors of @validation-table in mind.
  ]

  #wide(
    kind: table,
    caption: [
      Tests of the method.
      #if validation.rows.len() < validation.count [
        #validation.rows.len() of #validation.count are shown, failures before any other.
      ]
    ],
    ruled(
      ([Check], [Subject], [Expected], [Found], [Result]),
      validation.rows.map(row => (
        row.check,
        row.subject,
        row.expected,
        row.found,
        if row.passed [passed] else [*failed*],
      )),
      columns: (auto, 1fr, auto, auto, auto),
      align: left,
    ),
  ) <validation-table>
]

#if model != none [
  On the #plural(model.held_out, "case") held out of its fit#see("model"), the cost model's median
  error is #model.predicted.median and its 90th percentile #model.predicted.tail.
  #if model.loglog != none [
    A plain log-log fit has #model.loglog.median and #model.loglog.tail.
  ]
]
#plate("model")[
  The cost model against measurement, and the distribution of its errors on the held-out cases beside
  those of a log-log fit.
]
