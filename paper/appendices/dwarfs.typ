#import "../common.typ": *

#for map in facts.dwarfs [
  #topic(map.title, map.findings.join(" "))

  #long-table([#map.title. #map.caption], ruled(
    ("Dwarf", ..map.columns),
    map.rows.pairs().map(((dwarf, cells)) => (
      dwarf,
      ..cells.map(cell => [#cell.text#if cell.detail != "" [ \ #text(size: 7pt, cell.detail)]]),
    )),
    columns: map.columns.len() + 1,
    align: left,
  ))

  #if map.notes != () { text(size: 8.3pt, map.notes.join(" ")) }
]

#if facts.dwarfs != () and facts.side != none {
  let side = facts.side
  topic("How far these maps hold", side.sentences.join(" "))
  if side.checks != () {
    long-table(
      [The checks of the method on those problems.],
      ruled(side.columns, side.checks, columns: side.columns.len(), align: left),
    )
  }
}
