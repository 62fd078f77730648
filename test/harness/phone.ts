/** A gateway with the config of docs/phone.md, on a mock Telegram, and shorthands for the holds that its owner is shown. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import JSON5 from "json5";
import { mergePatch, type GatewayOptions } from "./gateway-home.ts";
import type { Gateway } from "./gateway.ts";
import { direct, OWNER, sessionAt, type Person, type Place, type Post, type Telegram } from "./telegram.ts";
import { until } from "./until.ts";

const example = /```json5\n(.*?)```/s.exec(readFileSync(new URL("../../docs/phone.md", import.meta.url), "utf8"))![1]!;
const guide = JSON5.parse(example.replaceAll("123456789", String(OWNER.id)));

/** It holds mail between classes, where the recommended policy would confine it. */
export const PHONE_POLICY = {
  reach: "all",
  dialogExpiry: "1d",
  rules: [{ id: "answers-come-back", answer: true, inbound: "accept" }],
};
export const DM = direct(OWNER);

export function phoneOptions(telegram: Telegram, options: GatewayOptions = {}): GatewayOptions {
  const config = mergePatch(guide, {
    channels: { telegram: { botToken: null } },
  });
  return telegram.gatewayOptions(mergePatch({ agents: { ops: {} }, policy: PHONE_POLICY, config }, options));
}

/** Has a new read-only session send a message that is held for its class: to a new session, unless one is given. */
export async function holdOne(gateway: Gateway, message: string, receiver?: string) {
  const from = await gateway.session({ mode: "read-only" });
  const to = receiver ?? (await gateway.session({ agent: "ops", mode: "full" })).key;
  const send = async (text: string): Promise<{ id: string }> => {
    const receipt = await gateway.call(from, "peers_send", { to, message: text });
    assert.equal(receipt.status, "held");
    return receipt;
  };
  return { id: (await send(message)).id, from, to, send };
}

/** A turn in a chat. When its answer has come, so has whatever the gateway posted there before. */
export async function talk(gateway: Gateway, telegram: Telegram, from: Person, place: Place): Promise<string> {
  const word = `word${telegram.posts.length}`;
  gateway.model.script(sessionAt(place), ({ prompt }) =>
    prompt.includes(word) ? { say: `heard ${word}` } : undefined,
  );
  telegram.say(from, place, word);
  await telegram.sees(place, `heard ${word}`);
  return word;
}

/**
 * The owner has a chat's agent ask a new session of `ops`. The question is held, and the chat's turn ends. `ops` says
 * nothing until `answer` is called. The chat's agent then reports the answer in the words of `report`.
 */
export async function askFromChat(gateway: Gateway, telegram: Telegram, place: Place) {
  const ops = await gateway.session({ agent: "ops", mode: "read-only" });
  const [request, question, reply, report] = ["Check with", "Is it green,", "Green, says", "All is well at"].map(
    (words) => `${words} ${ops.name}`,
  ) as [string, string, string, string];
  const answered = Promise.withResolvers<{ say: string }>();
  gateway.model.script(ops, () => answered.promise);
  gateway.model.script(sessionAt(place), ({ prompt, results: [receipt] }) => {
    if (prompt.includes(reply)) return { say: report };
    if (!prompt.includes(request)) return undefined;
    if (receipt) return { say: `I asked ${ops.name}: ${JSON.parse(receipt).status}` };
    return { tool: "peers_send", args: { to: ops.key, message: question, timeoutSeconds: 30 } };
  });
  telegram.say(OWNER, place, request);
  assert.match((await telegram.sees(place, `I asked ${ops.name}`)).text, /: held$/);
  return { ops, hold: await telegram.sees(DM, question), answer: () => answered.resolve({ say: reply }), report };
}

/** Where each post with these words is, in any chat. */
export function placesOf(telegram: Telegram, words: string): Place[] {
  const posts = telegram.posts.filter(({ text }) => text.includes(words));
  return posts.map(({ chat, topic }) => (topic ? { chat, topic } : { chat }));
}

/** Waits until a post has been edited to say this. */
export function comesToSay(post: Post, words: RegExp): Promise<unknown> {
  return until(() => assert.match(post.text, words) ?? true, { what: String(words) });
}

export const labelsOf = (post: Post): string[] => post.buttons.map(({ label }) => label);
