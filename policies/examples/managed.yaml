# A managed policy for an organization. Copy it to the system folder, such as /etc/openclaw/peers/managed.yaml.
# It sets no crossSessionInbound, which leaves each gateway to decide what these rules do not.

# Change this to enforce once the audit log shows that the policy stops only what it should.
enforcement: observe

visibility: tree
isolatePeerMachines: true
limits: { maxMessageChars: 65536, maxChain: 15 }

agents:
  support:
    visibility: self
    tools: { profile: messaging }

rules:
  - id: support-never-reaches-production
    via: { agent: support }
    to: { agent: [ops, "deploy-*"] }
    inbound: refuse
    description: Support reads text from the public. Via follows that text for one turn; a mark would follow it for good.
  - id: no-silent-escalation
    from: { class: [prompting, unknown] }
    to: { class: bypassing }
    inbound: hold
    expires: 1d
    description: As a managed rule, this yields neither to a gateway's accept nor to always-allow.

tests:
  - { from: { agent: support }, to: { agent: deploy-eu }, expect: refuse }
  - { via: { agent: support }, from: { agent: dev }, to: { agent: ops }, expect: refuse }
  - { from: { mode: guarded }, to: { mode: full }, expect: hold, rule: no-silent-escalation }
  - { from: { agent: dev }, to: { agent: ops }, expect: accept }
