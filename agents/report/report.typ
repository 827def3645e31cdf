// Lays out the blocks of nissl/documents/blocks.py. Every text is a string from report.json, and none is evaluated.
#let report = json("report.json")
#let (ink, faint, alarm) = (rgb("#2b3a67"), luma(105), rgb("#b3480b"))

#set document(title: report.title, author: "Nissl")
#set page(paper: "a4", margin: (x: 2.4cm, y: 2.3cm), footer: context {
  set text(8.5pt, faint)
  [#report.footer #h(1fr) #counter(page).display("1 of 1", both: true)]
})
#set text(font: ("Libertinus Serif", "DejaVu Sans"), size: 10.5pt)
#set par(leading: 0.6em, spacing: 0.95em)
#show heading: set text(ink)
#show heading: set block(above: 1.5em, below: 0.8em)
#show heading.where(level: 1): set text(14pt)
#show heading.where(level: 2): set text(12pt)
#show heading.where(level: 3): set text(10.5pt, black)
#set figure(numbering: none)
#show figure.caption: it => align(left, text(9.5pt, it.body))
#show figure: set block(above: 1.3em, below: 1.3em)

// A long path or name has no place to break, and would run off the page or into the next column.
#let plain(words) = {
  show regex("[!-~]{28,}"): it => it.text.clusters().chunks(7).map(each => each.join()).join(h(0.01pt))
  words
}

#let led(lead, body) = if lead == "" { body } else [#strong(plain(lead)) #body]

#let ruled(it) = {
  set text(9.5pt)
  let header = if it.header.len() > 0 { (table.header(..it.header.map(strong)),) } else { () }
  // A short table stays on one page.
  let short = it.rows.len() <= 10 and it.rows.flatten().join().len() < 600
  block(breakable: not short, table(
    columns: it.widths.map(share => share * 1fr),
    inset: (x: 4pt, y: 4pt),
    stroke: (x, y) => (bottom: if y == 0 and header.len() > 0 { 0.6pt + ink } else { 0.3pt + luma(200) }),
    ..header,
    ..it.rows.flatten().map(plain),
  ))
}

#let picture(it) = figure(kind: image, caption: led(it.lead, plain(it.caption)), if it.aspect > 0 {
  image(it.file, width: calc.min(16cm, 10cm * it.aspect), alt: it.caption)
} else {
  rect(width: 70%, inset: 1.5em, stroke: 0.5pt + faint)[This figure is missing, damaged or too large to show.]
})

#block(text(19pt, ink, weight: "bold", plain(report.title)))
#text(faint, plain(report.byline))
#line(length: 100%, stroke: 0.6pt + ink)

#for it in report.blocks {
  if it.kind == "heading" {
    heading(level: it.level, outlined: it.level < 3, plain(it.text))
  } else if it.kind == "paragraph" {
    par(led(it.lead, plain(it.text)))
  } else if it.kind == "alert" {
    let body = led(it.lead, plain(it.text))
    block(width: 100%, inset: 7pt, fill: alarm.lighten(92%), stroke: (left: 2pt + alarm), body)
  } else if it.kind == "items" and it.items.len() > 0 {
    if it.numbered { enum(numbering: "[1]", ..it.items.map(plain)) } else { list(..it.items.map(plain)) }
  } else if it.kind == "table" and it.rows.len() > 0 {
    ruled(it)
  } else if it.kind == "picture" {
    picture(it)
  }
}
