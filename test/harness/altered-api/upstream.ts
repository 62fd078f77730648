/** The API of later releases, as their source and migration guide describe it. */
import type { Changes } from "./changes.ts";

const removedFromSdk = [
  "channel-lifecycle",
  "channel-message",
  "channel-reply-pipeline",
  "command-auth",
  "config-runtime",
  "discord",
  "infra-runtime",
  "telegram-account",
  "agent-harness-runtime#sanitizeToolArgs",
  "agent-scope-runtime#resolveSessionAgentId",
  "allow-from#mapBasicAllowlistResolutionEntries",
  "computer-use#compileComputerUseValidator",
  "extension-shared#runStoppablePassiveMonitor",
  "gateway-runtime#resolveAdvertisedLanHost",
  "json-store#readJsonFileWithFallback",
  "persistent-dedupe#listPersistentDedupeLegacyJsonFileEntries",
  "persistent-dedupe#migratePersistentDedupeLegacyJsonFile",
  "provider-auth#DEFAULT_COPILOT_API_BASE_URL",
  "provider-auth#deriveCopilotApiBaseUrlFromToken",
  "provider-auth#normalizeSecretInputModeInput",
  "provider-auth#resolveCopilotApiToken",
];

export const removedUpstream: Changes = {
  without: [
    ...removedFromSdk.map((name) => `plugin-sdk/${name}`),
    "api.runtime.tasks",
    "hook:skill_proposal_changed",
    "hook:skill_proposal_evaluate",
  ],
};

/** The same once the synchronous reads have gone too. */
export const onlyAsyncReads: Changes = {
  laterReads: true,
  without: [
    ...removedUpstream.without!,
    "plugin-sdk/session-store-runtime#getSessionEntry",
    "plugin-sdk/session-store-runtime#listSessionEntries",
    "plugin-sdk/session-store-runtime#loadTranscriptEventsSync",
    "plugin-sdk/session-store-runtime#patchSessionEntry",
    "plugin-sdk/exec-approvals-runtime#readExecApprovalsSnapshot",
    "plugin-sdk/runtime-config-snapshot#getRuntimeConfig",
    "api.runtime.agent.session.getSessionEntry",
    "api.runtime.agent.session.listSessionEntries",
  ],
};
