# One person, several agents. Every session may message and read every other, and the permission classes decide.
# A class says only whether a session runs every command unasked. For files, chats and web text, see docs/marks.md.
visibility: all
reach: all

tests:
  - name: a guarded session cannot drive one with full access
    from: { mode: guarded }
    to: { mode: full }
    expect: [hold, refuse]
