# Several people share a gateway. Sessions may message any other, and read only what they spawned.
# The rule follows a group's or a webhook's text through a go-between only within one turn, and guards only bypassing
# sessions. To follow it across turns and to guard other powers, use preset:recommended: see docs/marks.md.
visibility: tree
reach: all
isolatePeerMachines: true

rules:
  - id: team-shared-input
    via: { kind: [group, hook] }
    to: { class: bypassing }
    inbound: hold
    expires: 1d
    description: Many people can write to a group chat or a webhook.

tests:
  - name: a group chat cannot drive a session that runs commands unasked
    from: { kind: group, mode: full }
    to: { mode: full }
    expect: [hold, refuse]
  - name: nor can a webhook, through a go-between in the same turn
    via: { kind: hook }
    from: { mode: full }
    to: { mode: full }
    expect: [hold, refuse]
