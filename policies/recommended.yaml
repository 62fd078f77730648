# Agents reach each other, and a person is asked about actions rather than about messages.
reach: all
visibility: tree
threads: allow
nativeSends: carry
dialogExpiry: 1d
rules:
  - { id: answers-come-back, answer: true, inbound: accept, yields: true }
  - { id: reports-go-down, from: { class: bypassing }, to: { class: prompting }, inbound: accept, yields: true }
  - { id: requests-go-up, from: { class: prompting }, to: { class: bypassing }, answer: false, inbound: confine }
  - { id: no-borrowed-power, gains: [commands, admin], answer: false, inbound: confine }
  - { id: strangers-stay-outside, task: { by: stranger }, answer: false, inbound: confine }
  - id: untrusted-was-not-asked-for
    from: { mark: untrusted, not: [{ class: bypassing }, { kind: script, power: commands }] }
    answer: false
    inbound: confine
  - id: untrusted-answers-ask
    from: { mark: untrusted, not: { class: bypassing } }
    answer: true
    inbound: confine
    context: own
    allow: [read]
  - id: fresh-text-asks
    task: { mark: untrusted }
    to: { power: [commands, admin] }
    inbound: confine
    context: own
    allow: [read]
  # A session with a shell that is kept from the web on purpose: its untrusted answers are held.
  - id: untrusted-runs-nothing
    from: { mark: untrusted, not: { class: bypassing } }
    to: { power: [commands, admin], not: [{ power: web }, { mark: untrusted }] }
    inbound: confine

# A policy that extends this one runs these too, so each allows a stricter result.
tests:
  - name: a request does not enter a more powerful session's conversation
    from: { mode: read-only }
    to: { mode: full }
    expect: [confine, hold, refuse]
  - name: nor does one from a sender whose class cannot be told
    from: { class: unknown }
    to: { mode: full }
    expect: [confine, hold, refuse]
  - name: a reviewer is not a person
    from: { mode: read-only }
    to: { mode: workspace }
    expect: [confine, hold, refuse]
  - name: a stranger's words enter no conversation unasked
    from: { kind: group }
    to: { mode: read-only }
    expect: [confine, hold, refuse]
  - name: nor does a stranger's request, through a go-between
    task: { by: stranger }
    from: { mode: full }
    to: { mode: full }
    expect: [confine, hold, refuse]
  - name: an untrusted answer runs nothing unasked
    from: { marks: [untrusted] }
    to: { mode: full }
    answer: true
    expect: [confine, hold, refuse]
  - name: nor does a request from a task that has just read untrusted text
    task: { mark: untrusted }
    from: { mode: full }
    to: { mode: full }
    expect: [confine, hold, refuse]
