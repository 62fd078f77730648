# Strangers talk to the agents named public or public-*. No session reads another. What those agents send
# needs a person, and is refused for a bypassing session. So is what a go-between sends in the same turn, but not in
# a later one. To follow the text across turns, use a mark: see docs/marks.md.
visibility: self
reach: all
isolatePeerMachines: true
tools: { profile: messaging }
limits: { maxMessageChars: 16384, maxBurst: 10, maxChain: 10 }

rules:
  - id: public-needs-approval
    via: { agent: [public, "public-*"] }
    inbound: hold
    expires: 1d
    description: Text from the public may carry instructions.
  - id: public-never-runs-commands
    via: { agent: [public, "public-*"] }
    to: { class: bypassing }
    inbound: refuse
    description: One careless approval would give a stranger a shell.

tests:
  - name: a person sees what the public sends inward
    from: { agent: public-support }
    to: { agent: desk }
    expect: [hold, refuse]
  - name: within one turn, a go-between does not hide where the text began
    via: { agent: public }
    from: { agent: desk, mode: full }
    to: { agent: ops, mode: full }
    expect: [hold, refuse]
