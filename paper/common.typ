// The facts, and the few forms in which the sections print them.
#import "names.typ": name
#import "workload.typ"

#let facts = json("/facts.json")
#let (setting, builds, checks, edges, standings, causes, costs, verdicts) = facts
#let traced = checks.tracing != none
#let gate = checks.gate
#let disturbed = gate != none and gate.disturbed > 0
#let modelled = checks.model != none or costs.limits != none
#let controlled = edges.groups.map(group => group.edges).flatten()
#let kinds = checks.validation.kinds
#let missed = kinds.values().filter(kind => kind.met < kind.count)

// The kinds of work on which some framework can be compared, and among them the sizes of array.
#let regimes = standings.regimes
#let regime(key) = regimes.find(found => found.key == key)
#let tabulated = if standings.table == none { () } else { standings.table.columns.map(each => each.key) }
#let sizes = regimes.filter(found => found.sized and found.key in tabulated)
#let extremes = if sizes.len() > 2 { (sizes.first(), sizes.last()) } else { sizes }

// The baseline in a phrase, such as "hand-written CUDA", or else by its label.
#let hand-written = setting.hand_written != none
#let baseline = if hand-written { setting.hand_written } else { name(setting.baseline) }
#let plural(count, noun) = [#count #noun#if count != 1 [s]]
#let estimate(figure, interval) = [#figure#if interval != none [ (#interval)]]
#let agree(count, one, many) = if count == 1 { one } else { many }

// A long list is cut short, so that no run can make a paragraph of it.
#let listed(items, most: 8) = {
  if items.len() > most { items = items.slice(0, most - 1) + ([#(items.len() - most + 1) others],) }
  items.join(", ", last: " and ")
}
#let names(labels, ..options) = listed(labels.map(name), ..options)
#let counted(tally) = listed(tally.map(entry => [#entry.name in #plural(entry.count, "case")]))
#let capital(words) = words.replace(regex("^."), first => upper(first.text))
#let problems = {
  let single = setting.problems.len() - setting.pipelines
  let pipelines = if setting.pipelines > 0 [ and #plural(setting.pipelines, "pipeline")]
  if single == 0 { (single, pipelines) = (setting.pipelines, none) }
  [#plural(single, "problem")#pipelines#workload.origin]
}

// Three ways to print a spread of values.
#let span(spread) = if spread.low == spread.high { spread.low } else [#spread.low–#spread.high]
#let between(spread) = if spread.low == spread.high { spread.low } else [#spread.low to #spread.high]
#let ends(spread) = if spread.count == 1 [#spread.low (#name(spread.lowest))] else [
  from #spread.low (#name(spread.lowest)) to #spread.high (#name(spread.highest))]

// A paragraph under a heading that runs into it.
#let topic(title, body) = block(spacing: 0.85em, width: 100%)[*#title.* #body]

#let ruled(header, rows, ..options) = table(
  ..options,
  table.hline(stroke: 0.7pt),
  table.header(..header.map(strong)),
  table.hline(stroke: 0.4pt),
  ..rows.flatten(),
  table.hline(stroke: 0.7pt),
)

// Floats across both columns, and shrinks if it is taller than `most`.
#let wide(body, most: 7.6in, placement: top, ..options) = figure(
  placement: placement,
  scope: if placement == none { "column" } else { "parent" },
  ..options,
  layout(room => {
    let whole = block(width: room.width, body)
    let height = measure(whole).height
    if height > most { scale(most / height * 100%, reflow: true, whole) } else { whole }
  }),
)

// In the appendices, which have one column, a table runs on over the end of a page.
#let long-table(caption, body) = figure(kind: table, caption: caption, body)

#let has(plate) = plate in facts.figures
#let see(plate) = if has(plate) [ (#ref(label(plate)))]
#let plate(key, caption, most: 4.6in, placement: top) = if has(key) [
  #wide(
    image("/" + key + ".pdf", width: 100%),
    most: most,
    placement: placement,
    kind: image,
    caption: caption,
  )
  #label(key)
]

#let main-cause(found) = {
  let own = causes.regimes.at(found.key, default: none)
  if own != none and own.largest != () { own.largest.first().name }
}

// "On large arrays, the overhead is 2× to 5× with array operations and 1.2× with fused code."
#let by-style(found) = if found.ratios.count == 1 [
  #capital(found.phrase), #name(found.ratios.lowest) takes #found.ratios.low the baseline's time.
] else [
  #capital(found.phrase), of about #found.size elements, the time over the baseline's is
  #listed(found.styles.map(style => [#between(style.values) with #style.name]))#if found.gaps > 0 [, leaving
    out #plural(found.gaps, "variant") that #agree(found.gaps, "lacks", "lack") some of the cases].
]

#let claims = (
  [moderate overhead on data-intensive problems],
  [considerable overhead on compute-intensive problems],
  [a higher cost through interpreted bindings],
  [a need for moderate sizes in array libraries],
  [longer code with code generators],
)
#let claim(found) = claims.at(found.finding - 1)
#let stance(verdict) = if verdict == "undecided" [is undecided] else { verdict }
#let is-settled(found) = found.tutorial.verdict == found.verdict and found.best.verdict == found.verdict

// "holds for the tutorial and headline variants, but does not hold for the best variants".
#let split-verdict(found) = {
  let own = (tutorial: found.tutorial.verdict, headline: found.verdict, best: found.best.verdict)
  let whose(verdict) = own.keys().filter(key => own.at(key) == verdict).join(" and ")
  own.values().dedup().map(verdict => [#stance(verdict) for the #whose(verdict) variants]).join(", ", last: ", but ")
}

// The five verdicts in a few sentences.
#let outcome = {
  let verbs = (holds: [support], "does not hold": [contradict], undecided: [leave undecided])
  let settled = verdicts.filter(is-settled)
  let clauses = verbs.pairs().map(((verdict, verb)) => {
    let found = settled.filter(v => v.verdict == verdict).map(claim)
    if found.len() == verdicts.len() [#verb all five claims] else if found.len() > 0 {
      [#verb the #agree(found.len(), "claim", "claims") of #listed(found)]
    }
  })
  if settled != () [
    The measurements
    #clauses.filter(clause => clause != none).join(". They ").
  ]
  for found in verdicts.filter(found => not is-settled(found)) [
    The claim of #claim(found) #split-verdict(found).
  ]
  let fragile = settled.filter(found => (
    found.verdict != "undecided" and found.sensitivities.any(other => other.verdict != found.verdict)
  ))
  if fragile != () [
    The #agree(fragile.len(), "verdict", "verdicts") on #listed(fragile.map(claim)) would change with the
    choice of frameworks or cases.
  ]
}
