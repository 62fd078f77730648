/** A gateway with the config of docs/phone.md, on a mock Telegram, and shorthands for the holds that its owner is shown. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import JSON5 from "json5";
import { mergePatch, type GatewayOptions } from "./gateway-home.ts";
import type { Gateway } from "./gateway.ts";
import { direct, OWNER, type Post, type Telegram } from "./telegram.ts";
import { until } from "./until.ts";

const example = /```json5\n(.*?)```/s.exec(readFileSync(new URL("../../docs/phone.md", import.meta.url), "utf8"))![1]!;
const guide = JSON5.parse(example.replaceAll("123456789", String(OWNER.id)));

/** The guide's policy. It goes into the policy file, where a test can change it. */
export const PHONE_POLICY = guide.plugins.entries.peers.config.policy;
export const DM = direct(OWNER);

export function phoneOptions(telegram: Telegram, options: GatewayOptions = {}): GatewayOptions {
  const config = mergePatch(guide, {
    channels: { telegram: { botToken: null } },
    plugins: { entries: { peers: { config: null } } },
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

/** Waits until a post has been edited to say this. */
export function comesToSay(post: Post, words: RegExp): Promise<unknown> {
  return until(() => assert.match(post.text, words) ?? true, { what: String(words) });
}

export const labelsOf = (post: Post): string[] => post.buttons.map(({ label }) => label);
