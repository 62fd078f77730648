# No messages between sessions. Sub-agents still work. In the managed layer, nothing else can turn messages back on.
crossSessionInbound: refuse
permissions: { deny: [SendMessage, ListAgents] }
isolatePeerMachines: true

tests:
  - { name: a session's message is refused, expect: refuse }
  - { name: so is a script's, from: { kind: script }, expect: refuse }
