# A person approves every message. Sessions read only themselves, and reach only their own agent.
crossSessionInbound: hold
visibility: self
reach: agent
isolatePeerMachines: true
nativeSends: carry
tools: { profile: messaging }
limits: { maxMessageChars: 16384, maxBurst: 5, maxChain: 5, maxPingPongTurns: 0 }

rules:
  - id: locked-down-no-strangers
    from: { class: unknown }
    inbound: refuse
    description: A sender must prove its class.
  - id: locked-down-no-other-gateways
    from: { gateway: "*" }
    inbound: refuse
    description: Only this gateway's sessions may send.

tests:
  - { name: a script is turned away, from: { kind: script }, expect: refuse }
  - { name: so is another gateway, from: { gateway: laptop }, expect: refuse }
