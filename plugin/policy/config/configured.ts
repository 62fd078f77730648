/** The answers that a running gateway gets from its SDK, as far as the config alone gives them. */
import { fold } from "../pattern.ts";
import type { Powers, Session } from "../session.ts";
import { agentOf, type GatewayConfig, type Tools } from "./config.ts";
import { isOnOpenAi, settingsOfModel } from "./models.ts";
import { powersOf, toolsOf } from "./powers.ts";
import { OWN_HARNESS, UNNAMED_MODEL, type ConfiguredSession, type Model } from "./session.ts";
import { chatOf, roleOf } from "./tools.ts";

type Known = Pick<Session, "agent" | "key" | "kind"> & { powers?: Partial<Powers> };
type Channel = { groups?: Record<string, { tools?: Tools }>; accounts?: { default?: Channel } };

/** What the config says of a session. Any `powers` that are given stand. */
export function factsOf(config: GatewayConfig, known: Known): Pick<Session, "powers" | "tools" | "role" | "project"> {
  const session = configuredOf(config, known);
  const { workspace } = agentOf(config, known.agent);
  const project = workspace?.normalize().replaceAll("\\", "/").replace(/\/+$/, "") ?? `the workspace of ${known.agent}`;
  return { powers: { ...powersOf(session), ...known.powers }, tools: toolsOf(session), role: roleOf(session), project };
}

export function configuredOf(config: GatewayConfig, { agent, key, kind, powers }: Known): ConfiguredSession {
  const sandbox = agentOf(config, agent).sandbox?.mode ?? config.agents?.defaults?.sandbox?.mode;
  const sandboxed = powers?.sandboxed ?? (sandbox === "all" || (sandbox === "non-main" && kind !== "main"));
  const stored = { config, agent, key, entry: { permissionMode: powers?.mode } };
  const { channel = "", ids = [] } = chatOf(stored) ?? {};
  const settings = config.channels?.[channel] as Channel | undefined;
  const groups = settings?.accounts?.default?.groups ?? settings?.groups;
  const groupTools = ids.map((id) => groups?.[id]).find(Boolean)?.tools ?? groups?.["*"]?.tools;
  return { ...stored, sandboxed, models: modelsOf(config, agent), groupTools };
}

export function modelsOf(config: GatewayConfig, agent: string): ConfiguredSession["models"] {
  const [own, shared] = [agentOf(config, agent), config.agents?.defaults];
  const settings = [own.model ?? [], shared?.model ?? []]
    .flat()
    .map((one) => (typeof one === "string" ? { primary: one } : one));
  const listed = Object.entries(config.models?.providers ?? {}).flatMap(([provider, { models = [] }]) =>
    models.map(({ id }) => `${provider}/${id}`),
  );
  const primary = settings.find((one) => one.primary)?.primary ?? listed[0];
  if (!primary) return [own.runtime?.type === "acp" ? { ...UNNAMED_MODEL, harness: "acp" } : UNNAMED_MODEL];
  const aliases = Object.entries({ ...shared?.models, ...own.models });
  return [primary, ...(settings[0]?.fallbacks ?? [])].map((name) => {
    const aliased = aliases.find(([, { alias }]) => alias && fold(alias) === fold(name))?.[0];
    const full = aliased ?? (name.includes("/") ? name : listed.find((one) => one.endsWith(`/${name}`)));
    const [provider = "", ...rest] = (full ?? `openai/${name}`).split("/");
    const model = { provider: fold(provider), model: rest.join("/") };
    return { ...model, harness: harnessOf(config, agent, model) };
  });
}

/** Unless a runtime is set, OpenAI's models run on Codex, which takes no request parameters. */
function harnessOf(config: GatewayConfig, agent: string, model: Model): string {
  const [own, shared] = [agentOf(config, agent), config.agents?.defaults];
  if (own.runtime?.type === "acp") return "acp";
  if (model.provider.endsWith("-cli")) return model.provider;
  const setFor = (id: string) => [own, shared].map((one) => one?.models?.[`${model.provider}/${id}`]);
  const listed = settingsOfModel(config, model);
  const settings = [...setFor(model.model), listed.own, ...setFor("*"), listed];
  const runtime = fold(settings.find((one) => one?.agentRuntime?.id)?.agentRuntime?.id ?? "auto");
  if (runtime !== "auto" && runtime !== "default") return runtime === "pi" ? OWN_HARNESS : runtime;
  const hasParams = Object.keys({ ...own.params, ...shared?.params }).length > 0;
  const isChatGpt = model.provider === "openai" && listed.api === "openai-chatgpt-responses";
  return (isChatGpt || isOnOpenAi(config, model)) && !hasParams ? "codex" : OWN_HARNESS;
}
