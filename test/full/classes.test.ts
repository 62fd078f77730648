/** The rarer settings that decide a session's class. Each takes a reload of the gateway's config. */
import { describe } from "node:test";
import { bypassCases, exec } from "../gateway/classes/setup.ts";

describe("a session is bypassing exactly when its command runs", () => {
  bypassCases([
    [false, exec({ mode: "allowlist" })],
    [false, exec({ mode: "ask" })],
    [false, exec({ security: "allowlist", ask: "off" })],
    [true, exec({ security: "full", ask: "on-miss" })],
    [false, exec({ host: "sandbox" })],
    [false, { tools: { profile: "minimal" } }, { mode: "full" }],
    [false, { tools: { profile: "messaging" } }],
    [true, { tools: { profile: "messaging", alsoAllow: ["Bash"] } }],
    [true, { tools: { profile: "coding", deny: ["sessions_s*"] } }],
    [false, { tools: { allow: ["read", "group:sessions"] } }],
    [false, { tools: { byProvider: { script: { deny: ["exec"] } } } }],
    [true, { tools: { byProvider: { script: { deny: ["exec"] }, "script/m": { profile: "coding" } } } }],
    [true, { sandbox: { mode: "non-main" } }, { key: "agent:main:main" }],
  ]);
});
