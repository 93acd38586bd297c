#import "../common.typ": *

#let board = standings.table
#let tuned = regimes.any(found => found.over_tuned != none)
#let lines = if board == none { () } else { board.groups.map(group => group.lines).flatten() }
#let all-cells = lines.map(line => line.cells).flatten().filter(cell => cell != none)
#let small(body) = text(size: 0.85em, body)
#let width(column) = if tuned and not column.start { 2 } else { 1 }

#let cells(cell, column) = if cell == none { ([],) * width(column) } else {
  let marked(value) = if cell.complete { value } else [(#value)]
  let reach = if cell.reach == "wide" [ ±?] else if cell.reach != none [ ±#cell.reach]
  let value = if cell.leads { strong(cell.value) } else { marked(cell.value) }
  ([#value#small(reach)#if cell.variant != none [\ #small(name(cell.variant))]],)
  if width(column) == 2 { (if cell.tuned == none [] else { marked(cell.tuned) },) }
}

#let style-table() = {
  let count = 3 + board.columns.map(width).sum()
  let heads = board.columns.map(column => table.cell(colspan: width(column), align: center, strong(column.title)))
  let yardsticks(column) = if width(column) == 2 { ([plain], [tuned]) } else { ([],) }
  table(
    columns: count,
    align: (left, left) + (right,) * (count - 2),
    inset: (x: if count > 9 { 3pt } else { 6pt }, y: 1.9pt),
    table.hline(stroke: 0.7pt),
    table.header(
      [*Best variant*], [*Language*], [*Tokens*], ..heads,
      ..if tuned { ([], [], [], ..board.columns.map(yardsticks).flatten()) },
    ),
    ..board.groups.map(group => (
      table.hline(stroke: 0.4pt),
      table.cell(colspan: count, align: left, inset: (top: 3.5pt), emph(group.title)),
      group.lines.map(line => (
        line.name,
        line.language,
        if line.tokens == none [] else { span(line.tokens) },
        line.cells.zip(board.columns).map(pair => cells(..pair)),
      )),
    )).flatten(),
    table.hline(stroke: 0.7pt),
  )
}

#let leaders(style) = if style.leaders.len() == style.values.count [no framework is clearly ahead] else [
  #names(style.leaders, most: 4) #agree(style.leaders.len(), "leads", "lead")]

#let account(found) = topic(found.title)[
  #by-style(found) The baseline takes #found.baseline_seconds, as a mean of #plural(found.cases, "case").
  #for style in found.styles.filter(style => style.values.count > 1) [
    With #style.name, #leaders(style).
  ]
  #if found.tuned != none [
    The tuned code, #name(found.tuned.lowest), takes #found.tuned.low the baseline's time.
    #if found.over_tuned != none [Against it, the overhead is #ends(found.over_tuned).]
  ]
]

== Like against like <styles>

#if board != none [
  @style-table has each framework's fastest variant in each of its styles. A variant _leads_ its style
  if no rival's interval lies wholly below its own and every rival with a lower mean leads too, so several
  may lead together.
  #if "medium" in tabulated [Some variants have a time only at the medium size.]
  #if has("size") [@cases has the single cases.]

  #wide(
    kind: table,
    most: 8.2in,
    caption: [
      Each framework at its best in each style on #setting.device: its time over that of
      #name(setting.baseline)#if tuned [ (plain) and of the hand-tuned code (tuned)]#if board.columns.any(
        column => column.start,
      ) [, and a new process's time from import to its first result]. ± is the reach of the #setting.confidence
      interval, and the leaders of a style are bold.
      #if all-cells.any(cell => cell.variant != none) [Where the best variant changes, it is named under each figure.]
      #if all-cells.any(cell => cell.reach == "wide") [±? is an interval of more than a factor of 2.]
      #if all-cells.any(cell => not cell.complete) [
        A figure in brackets lacks some of its column's cases, and does not compare with the others.
      ]
      #if lines.any(line => none in line.cells) [An empty cell was not measured, or has no usable time.]
    ],
    style-table(),
  ) <style-table>
]

#sizes.map(account).join()

#let fall = standings.fall
#if fall != none and fall.factors.count > 1 {
  topic[Size][
    The overhead falls from small arrays to large ones for #fall.falling of the #fall.factors.count
    entries that have both. The median of the first over the second is #fall.factors.median.
  ]
}

#if standings.partial != () {
  topic[Variants with few problems][
    Some variants solve only a part of the problems, and so do not compare with the others. On their own
    problems at the largest size, those nearest to the tuned code take
    #listed(standings.partial.map(each => [#each.tuned (#name(each.label), #plural(each.problems, "problem"))]))
    its time.
  ]
}

#let others = regimes.filter(found => not found.sized)
#if others != () {
  let styles = regimes.map(found => found.styles).flatten().map(style => style.style).dedup()
  let range(found, key) = {
    let style = found.styles.find(style => style.style == key)
    if style == none [] else if style.values.count > 1 { span(style.values) } else [
      #style.values.low\ #small(name(style.values.lowest))]
  }
  topic[Other kinds of work][
    @regime-table gives the range of each style #listed(others.map(found => found.phrase)).
    #if setting.gpu and regime("end_to_end") != none [
      From host to host the baseline copies pageable memory, so a variant that pins its memory can beat it.
    ]
  ]
  [#wide(
    kind: table,
    caption: [
      The range of the frameworks' best variants in each style, on other kinds of work: the time over the
      baseline's, or of a start the time itself.
    ],
    ruled(
      ([Work], [Cases], [Baseline], ..styles.map(capital)),
      others.map(found => (
        found.title,
        [#found.cases],
        found.baseline_seconds,
        styles.map(key => range(found, key)),
      )),
      columns: 3 + styles.len(),
      inset: (x: 6pt, y: 2.1pt),
      align: (left, right, right) + (center,) * styles.len(),
    ),
  ) <regime-table>]
}

#for other in standings.elsewhere {
  topic[Another device][
    On #other.device, against that device's own baseline #name(other.baseline), the overhead
    #other.phrase is #ends(other.ratios), in all styles together. It enters no other mean here.
  ]
}
