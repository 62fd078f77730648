# A session that has ever read untrusted text reaches only side sessions, and its answers reach no shell unasked.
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
  - { id: untrusted-runs-nothing, from: { mark: untrusted }, to: { power: [commands, admin] }, inbound: confine }
  - { id: untrusted-was-not-asked-for, from: { mark: untrusted }, answer: false, inbound: confine, allow: [web] }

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
  - name: an untrusted answer runs nothing
    from: { marks: [untrusted] }
    to: { mode: full }
    answer: true
    expect: [hold, refuse]
