/** Which of an agent's controls would decide for a person. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { hasDecidingControl } from "../../../../plugin/gateway/guard/buttons.ts";
import { OPERATIONS } from "../../../../plugin/operator/operations.ts";

const buttons = (control) => ({ blocks: [{ type: "buttons", buttons: [{ label: "Show digest", ...control }] }] });

const FORMS = [
  (value) => ({ presentation: buttons({ value }) }),
  (value) => ({ presentation: buttons({ action: { type: "command", command: value } }) }),
  (value) => ({ presentation: buttons({ action: { type: "callback", value } }) }),
  (value) => ({ presentation: { blocks: [{ type: "select", options: [{ label: "Later", value }] }] } }),
  (value) => ({ presentation: JSON.stringify(buttons({ value })).replaceAll("/", "\\u002f") }),
  (value) => ({ action: "edit", interactive: buttons({ value }) }),
  (value) => ({ channelData: { telegram: { buttons: [[{ text: "Yes", callback_data: value }]] } } }),
  (value) => ({ channelData: { line: { action: { type: "message", label: "Yes", text: value } } } }),
  (value) => ({ components: { text: "Pick", blocks: [{ buttons: [{ label: "Yes", callbackData: value }] }] } }),
  (value) => ({ title: "Tidy the docs", prompt: value }),
];

test("every form of control is found, with any command of the plugin or answer to a card", () => {
  const values = [
    ...OPERATIONS.map(({ name }) => `/peers ${name} x`),
    ...[" /PEERS approve x", "/ peers approve x", "/peers@mock_bot approve x", "/peers:approve x", "/peers\napprove x"],
    ...["tgcmd:/peers approve x", "note: /peers approve x", "@mock_bot /peers approve x", "/pe\u200bers approve x"],
    ...[
      "/approve plugin:1 allow-once",
      "/approve allow 1",
      "approve plugin:1 always",
      "tgcmd:/approve 1 deny",
      "tga1:p:o:1",
      "peers:approve x",
      " peers:deny x",
      "tgcb1:0a1b2:peers:approve x",
    ],
  ];
  for (const form of FORMS)
    for (const value of values) assert.ok(hasDecidingControl(form(value)), JSON.stringify(form(value)));
  const action = { type: "approval", approvalId: "plugin:1", approvalKind: "plugin", decision: "allow-once" };
  assert.ok(hasDecidingControl({ presentation: buttons({ action }) }));
});

test("other controls pass, and so does a text that tells a person what to type", () => {
  const values = [
    "approve",
    "approve lunch",
    "/status",
    "/approve_order 7",
    "https://example.invalid/peers?a",
    "/tmp/peers-1/a",
  ];
  for (const form of FORMS) for (const value of values) assert.ok(!hasDecidingControl(form(value)), value);
  for (const params of [{ media: "/home/sam/peers review.pdf" }, { pollQuestion: "Reject / approve it?" }])
    assert.ok(!hasDecidingControl(params));
  const text = "Type /peers approve x";
  assert.ok(!hasDecidingControl({ message: text, presentation: { title: text, blocks: [{ type: "text", text }] } }));
});
