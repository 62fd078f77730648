/**
 * The setting that protects without the plugin: the gateway's own config denies `sessions_send`.
 * A session without that tool loses `peers_send` and its automatic replies too, unless the config names `peers_send`.
 * So the name goes wherever `sessions_send` was allowed, and nowhere else.
 */
import { agentIdsOf, agentsOf, type GatewayConfig, type Tools } from "../../policy/config/config.ts";
import { modelsOf } from "../../policy/config/configured.ts";
import { CODEX } from "../../policy/config/runtimes.ts";
import { allows, chatLists, names, nestedLists } from "../../policy/config/tools.ts";
import type { Edit, Offer } from "./setup-plan.ts";

const NATIVE = "sessions_send";
const OWN = "peers_send";

const TRADE_OFF = [
  "This setting applies even if the plugin fails to load, as it may after an upgrade. Agents keep peers_send while the plugin runs.",
  "It costs: prompts, skills and jobs that name sessions_send must use peers_send, which cannot resume a paused sub-agent. Without the plugin, agents have neither tool.",
  "It leaves open: without the plugin, sessions_spawn and automations can still hand work to a session that may do more, and no policy limits reading other sessions. Add those tools to tools.deny if you can do without them.",
];

interface PlacedList {
  path: string[];
  list: Tools;
  /** The values that apply where this list lacks a key. Setting the key would override them. */
  inherited?: Tools;
}

function whyKept(agents: string[]): string {
  return `These agents keep sessions_send, because a denial would turn off Codex's own tools and MCP servers: ${agents.join(", ")}. A new agent keeps it too.`;
}

/** Gives nothing if the config denies the tool already, or if every agent that has it runs on Codex. */
export function offerNativeSendDenial(config: GatewayConfig): Offer | undefined {
  const shared: PlacedList = { path: ["tools"], list: config.tools ?? {} };
  const denies = ({ deny }: Tools, tool: string): boolean => !allows([{ deny }], tool);
  if (denies(shared.list, NATIVE)) return undefined;
  const onCodex = agentIdsOf(config).filter((id) => modelsOf(config, id).some(({ harness }) => harness === CODEX));

  const isNamed = ({ allow, alsoAllow }: Tools): boolean => names([{ allow, alsoAllow }], OWN);
  const hasNative = (own: Tools): boolean => allows(nestedLists(shared.list, own), NATIVE);
  const inherited = { alsoAllow: shared.list.alsoAllow };
  const agents = agentsOf(config).map(({ id, path, tools = {} }) => ({
    id,
    path: [...path, "tools"],
    list: tools,
    inherited,
  }));
  const senders = agents.filter(({ list }) => hasNative(list));
  const others = agents.filter(({ id, list }) => !onCodex.includes(id) && !denies(list, NATIVE));
  const toLose = onCodex.length > 0 ? others : [shared];
  if (toLose.length === 0) return undefined;
  // A name in the shared list reaches every agent, those that are added later too.
  const forAll =
    isNamed(shared.list) || (hasNative({}) && agents.every(({ list }) => hasNative(list) || isNamed(list)));
  const toName = [
    ...(forAll ? [shared] : []),
    ...senders.filter(({ list }) => !forAll || list.allow?.length || list.alsoAllow),
  ].filter(({ list }) => !isNamed(list));
  const toDeny = narrowerLists(config, [shared, ...agents]).filter(
    ({ list }) => toName.length > 0 && !allows(nestedLists(list), NATIVE) && !isNamed(list) && !denies(list, OWN),
  );

  const notes = [...TRADE_OFF];
  if (onCodex.length > 0) notes.push(whyKept(onCodex));
  if (!forAll) notes.push("Not every agent has sessions_send, so a new agent gets peers_send only if you name it.");
  if (!forAll && !allows([{ allow: shared.list.allow }], OWN)) {
    notes.push("Your tools.allow does not name peers_send, and may keep it from every agent.");
  }
  const edits = [
    ...toLose.map((at) => append(at, "deny", NATIVE)),
    ...toName.flatMap(name),
    ...toDeny.map((at) => append(at, "deny", OWN)),
  ];
  return { name: "deny-sessions-send", why: "Deny sessions_send in the gateway's own config", notes, edits };
}

/** The lists that bind only some sessions of an agent: those on one provider, in a sandbox, or in a group chat. */
function narrowerLists({ tools, channels }: GatewayConfig, wider: PlacedList[]): PlacedList[] {
  const nested = wider.flatMap(({ path, list }) => {
    const providers = Object.entries(list.byProvider ?? {});
    const sandbox = list.sandbox?.tools;
    // A sandbox hides plugin tools by itself, and a new deny list there would replace the gateway's default one.
    const counts = sandbox?.deny ?? sandbox?.allow?.includes("group:plugins");
    return [
      ...providers.map(([id, list]) => ({ path: [...path, "byProvider", id], list })),
      ...(counts ? [{ path: [...path, "sandbox", "tools"], list: sandbox!, inherited: tools?.sandbox?.tools }] : []),
    ];
  });
  return [...nested, ...chatLists(channels, ["channels"]).filter(({ path }) => path.at(-1) === "tools")];
}

/** The gateway rejects `allow` beside `alsoAllow`, and reads an empty `allow` as allowing every optional tool. */
function name(at: PlacedList): Edit[] {
  const { allow } = at.list;
  if (allow?.length) return [append(at, "allow", OWN)];
  const removal = allow ? [{ path: [...at.path, "allow"], before: allow, after: undefined }] : [];
  return [...removal, append(at, "alsoAllow", OWN)];
}

function append({ path, list, inherited }: PlacedList, key: "allow" | "alsoAllow" | "deny", tool: string): Edit {
  return { path: [...path, key], before: list[key], after: [...(list[key] ?? inherited?.[key] ?? []), tool] };
}
