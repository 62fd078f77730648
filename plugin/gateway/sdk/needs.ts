/** All that the running plugin takes from the gateway's SDK and its plugin API. docs/operating.md explains the levels. */
import type { Module, ModuleName } from "./modules.ts";

type Exports = { [Name in ModuleName]?: readonly (keyof Module<Name>)[] };

/** Without any one of these, the guard cannot judge a call, so it closes. */
export const REQUIRED_EXPORTS = {
  "agent-harness-runtime": [
    "abortAgentHarnessRun",
    "execPolicy",
    "getAgentHarnessHookRunner",
    "getBeforeToolCallPolicyDiagnosticState",
    "resolveActiveEmbeddedRunSessionId",
    "toolPolicy",
  ],
  "agent-scope-runtime": ["listAgentIds", "resolveAgentConfig", "resolveSessionAgentIdStrict"],
  "channel-policy": ["resolveChannelGroupToolsPolicy"],
  "command-auth-native": ["resolveEffectiveAgentRuntime"],
  "exec-approvals-runtime": ["resolveExecApprovalsFromFile"],
  "gateway-runtime": ["GatewayClient", "resolveGatewayAuth"],
  "model-session-runtime": ["resolveChannelModelOverride", "resolveSessionModelRef"],
  "param-readers": ["readNonNegativeIntegerParam", "readStringParam"],
  routing: [
    "isAcpSessionKey",
    "isIncognitoSessionKey",
    "isSubagentSessionKey",
    "normalizeAgentId",
    "parseAgentSessionKey",
    "parseThreadSessionSuffix",
  ],
  "session-store-runtime": [
    "canonicalizeMainSessionAlias",
    "deliveryContextFromSession",
    "resolveStorePath",
    "sessionDeliveryChannel",
  ],
} as const satisfies Exports;

/** Each of these reads is required too. Releases have it under the first name, the second, or both. */
export const READS = {
  readEntry: { module: "session-store-runtime", names: ["getSessionEntryAsync", "getSessionEntry"] },
  listEntries: { module: "session-store-runtime", names: ["listSessionEntriesAsync", "listSessionEntries"] },
  readTranscript: { module: "session-store-runtime", names: ["loadTranscriptEvents", "loadTranscriptEventsSync"] },
  readApprovals: {
    module: "exec-approvals-runtime",
    names: ["readExecApprovalsSnapshotAsync", "readExecApprovalsSnapshot"],
  },
} as const satisfies Record<string, { module: ModuleName; names: string[] }>;

/** The required members of `api.runtime`. A required `api.register…` shows by the registration that fails. */
export const REQUIRED_RUNTIME = [
  "agent.resolveAgentWorkspaceDir",
  "config.current",
  "events.onAgentEvent",
  "sandbox.resolveWorkspaceAuthority",
  "state.resolveStateDir",
] as const;

/** No decision rests on these, and the code that uses one does without it. */
export const OPTIONAL_EXPORTS = {
  "account-resolution": ["resolveUserPath"],
  "channel-outbound": ["sendDurableMessageBatch"],
  "command-primitives-runtime": ["isAbortRequestText"],
  "logging-core": ["redactToolPayloadText"],
  "session-store-runtime": [
    "cleanupSessionLifecycleArtifacts",
    "loadTranscriptEventsSync",
    "patchSessionEntry",
    "sessionDeliveryOrigin",
  ],
  "state-paths": ["resolveConfigPath"],
} as const satisfies Exports;

/**
 * The range of releases that the tests run. Before the oldest, hooks are not told where a turn comes from. No feature
 * shows that, so it is the one thing that goes by the version number.
 */
export const TESTED_RELEASES = { oldest: "2026.9.4", newest: "2026.9.6" };
