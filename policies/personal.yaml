# One person, several agents. Every session may message and read every other, and the permission classes decide.
visibility: all
reach: all

tests:
  - name: a session that must ask cannot drive one that need not
    from: { mode: guarded }
    to: { mode: full }
    expect: [hold, refuse]
