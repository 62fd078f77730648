/** Sessions, stacks and files for the policy tests. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after } from "node:test";
import { inlineSources } from "../../../plugin/policy/sources.ts";
import { PolicyStack } from "../../../plugin/policy/stack.ts";

export function session(id, { agent = "main", mode = "guarded", powers, ...rest } = {}) {
  return {
    id,
    agent,
    key: `agent:${agent}:${id}`,
    kind: "other",
    root: "/shared",
    role: rest.parent && "leaf",
    powers: { mode, sandboxed: false, exec: true, ...powers },
    ...rest,
  };
}

export function memory(inbound = {}) {
  const kept = new Map();
  return {
    kept,
    lastValid: (key) => kept.get(key),
    keepValid: (key, json) => kept.set(key, json),
    sessionInbound: ({ id }) => inbound[id],
  };
}

/** `layers` may be changed between refreshes. `inbound` holds the stored session layers, by session id. */
export function stack(layers = {}, { host, inbound, store = memory(inbound) } = {}) {
  const sources = inlineSources({
    managed: () => layers.managed,
    gateway: () => layers.gateway,
    folder: () => layers,
    session: () => layers.session,
  });
  return new PolicyStack({ sources, memory: store, host: () => ({ agentToAgent: true, ...host }) });
}

export function decide(policy, from, to, more) {
  return policy.inbound({ from: from.powers ? policy.partyOf(from) : from, to, ...more });
}

/** A decision in a few words, such as "hold rule gateway r1". */
export function verdict(...query) {
  const { inbound, reason, layer, rule } = decide(...query);
  return [inbound, reason, layer, rule].filter(Boolean).join(" ");
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "peers-policy-")));
after(() => rmSync(scratch, { recursive: true }));

/** A new folder with these files in it. */
export function folder(files = {}) {
  const root = mkdtempSync(join(scratch, "case-"));
  for (const [name, content] of Object.entries(files)) write(join(root, name), content);
  return root;
}

export function write(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}
