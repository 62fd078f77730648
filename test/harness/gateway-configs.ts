/** Random parts of a gateway's config. With `later: false`, the pinned gateway accepts each of them. */
import fc from "fast-check";

export const AGENTS = ["main", "web", "ops"];

export const one = fc.constantFrom;
export const rare = (arbitrary, weight = 4) => fc.oneof({ weight, arbitrary: fc.constant(undefined) }, arbitrary);
export const json = (arbitrary) => arbitrary.map((value) => JSON.parse(JSON.stringify(value)));

const lists = one(
  { deny: ["exec"] },
  { deny: ["Bash", "group:fs"] },
  { deny: ["sessions_send"] },
  { deny: ["sessions_send"], alsoAllow: ["peers_list"] },
  { deny: ["sessions_send"], alsoAllow: ["peers"] },
  { deny: ["group:web", "browser"] },
  { deny: ["group:sessions", "peers_*"] },
  { deny: ["peers_send"] },
  { allow: ["read", "exec"] },
  { allow: ["sessions_send", "message"] },
  { allow: ["peers_*", "group:fs"] },
  { allow: ["group:plugins", "group:openclaw", "write"] },
  { profile: "messaging" },
  { profile: "coding" },
  { profile: "minimal" },
  { profile: "minimal", alsoAllow: ["peers_send"] },
);

const host = rare(one("gateway", "sandbox", "node"), 8);
const exec = fc.oneof(
  fc.record({ mode: one("deny", "allowlist", "ask", "auto", "full"), host }),
  fc.record({
    security: one("deny", "allowlist", "allowlist", "full", undefined),
    ask: one("off", "on-miss", "always", undefined),
    host,
  }),
);

const codeMode = one(true, false, { enabled: true, executor: "quickjs" }, { enabled: "auto" });
const sandboxTools = one({ tools: { alsoAllow: ["peers_*"] } }, { tools: { allow: ["exec", "group:sessions"] } });

/** The models of providers other than `script` cannot answer in a test. */
const runtime = one(
  { model: "claude-cli/opus" },
  { model: "openai/gpt-5.5" },
  { model: "openai/gpt-5.5", models: { "openai/gpt-5.5": { agentRuntime: { id: "openclaw" } } } },
  { model: "anthropic/claude-opus-4-6" },
  { model: "anthropic/claude-opus-4-6", models: { "anthropic/*": { agentRuntime: { id: "claude-cli" } } } },
  { model: { primary: "script/m", fallbacks: ["anthropic/claude-opus-4-6"] } },
  { model: { primary: "script/m", fallbacks: ["claude-cli/opus"] } },
  { models: { "other/m": { agentRuntime: { id: "codex" } } } },
  { runtime: { type: "acp" } },
);

/** Gives `{ entries, defaults, tools, channels }`. `later` adds the keys of later releases. */
export function gatewayConfigs({ later = true } = {}) {
  const entry = fc
    .record({
      lists: rare(lists, 2),
      exec: rare(exec, 1),
      byProvider: rare(one({ script: { deny: ["exec"] } }, { anthropic: { profile: "messaging" } }), 10),
      codeMode: rare(codeMode, 10),
      sandbox: rare(one("all", "non-main"), 5),
      sandboxTools: rare(sandboxTools, 2),
      send: later ? rare(fc.subarray(AGENTS), 8) : fc.constant(undefined),
      runtime: rare(runtime, 4),
    })
    .map(({ lists, sandbox, sandboxTools, send, runtime, ...tools }) => ({
      ...runtime,
      tools: { ...lists, ...tools, sandbox: sandboxTools, agentToAgent: send && { send } },
      sandbox: sandbox && { mode: sandbox },
    }));
  const groups = one(
    { "-1": { tools: { deny: ["exec"] } } },
    { "*": { tools: { deny: ["group:web", "write", "edit"] } } },
    { "-1": { toolsBySender: { "id:7": { deny: ["exec"] } } } },
  );
  return json(
    fc.record({
      entries: fc.record({ main: entry, web: entry, ops: entry }),
      defaults: rare(one({ sandbox: { mode: "all" } }, { sandbox: { sessionToolsVisibility: "all" } }), 8),
      tools: fc.record({
        profile: rare(one("coding", "messaging"), 8),
        deny: rare(one(["sessions_send"], ["message"]), 8),
        exec: rare(exec),
        elevated: rare(fc.constant({ allowFrom: { telegram: ["7"] } }), 8),
        sessions: rare(fc.record({ visibility: one("self", "tree", "agent", "all") }), 6),
        agentToAgent: rare(one({ enabled: false }, { allow: ["main", "ops"] }), 6),
      }),
      channels: rare(groups.map((groups) => ({ telegram: { enabled: false, groups } }))),
    }),
  );
}
