# Agents reach each other, and a person is asked about actions rather than about messages.
reach: all
visibility: tree
threads: allow
nativeSends: carry
dialogExpiry: 1d
rules:
  - { id: answers-come-back, answer: true, inbound: accept, yields: true }
  - { id: reports-go-down, from: { class: bypassing }, to: { class: prompting }, inbound: accept, yields: true }
  - {
      id: requests-go-up,
      from: { class: [prompting, unknown] },
      to: { class: bypassing },
      answer: false,
      inbound: confine,
    }
  - { id: no-borrowed-power, gains: [commands, admin], answer: false, inbound: confine }
  - { id: untrusted-runs-nothing, from: { mark: untrusted }, to: { power: [commands, admin] }, inbound: confine }
  - { id: untrusted-was-not-asked-for, from: { mark: untrusted }, answer: false, inbound: confine, allow: [web] }

tests:
  - { name: a request goes to a side session, from: { mode: read-only }, to: { mode: full }, expect: confine }
  - { name: a reviewer is not a person, from: { mode: read-only }, to: { mode: workspace }, expect: confine }
  - { name: an answer comes back, from: { mode: full }, to: { mode: read-only }, answer: true, expect: accept }
  - { name: a report goes down, from: { mode: full }, to: { mode: read-only }, expect: accept }
  - { name: a stranger's words are confined, from: { kind: group }, to: { mode: read-only }, expect: confine }
  - {
      name: an untrusted answer runs nothing,
      from: { marks: [untrusted] },
      to: { mode: full },
      answer: true,
      expect: hold,
    }
