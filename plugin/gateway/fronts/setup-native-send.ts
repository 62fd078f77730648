/**
 * The setting that protects without the plugin: the gateway's own config denies `sessions_send`.
 * A session without that tool loses `peers_send` and its automatic replies too, unless the config names `peers_send`.
 * So the name goes wherever `sessions_send` was allowed, and nowhere else.
 */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { Edit, Offer } from "./setup-plan.ts";
import { agentLists, narrowerLists, type PlacedList, type ToolList } from "./setup-tool-lists.ts";

const NATIVE = "sessions_send";
const OWN = "peers_send";

const TRADE_OFF = [
  "This setting applies even if the plugin fails to load, as it may after an upgrade. Agents keep peers_send while the plugin runs.",
  "It costs: prompts, skills and jobs that name sessions_send must use peers_send, which cannot resume a paused sub-agent. Without the plugin, agents have neither tool.",
  "It leaves open: without the plugin, sessions_spawn and automations can still hand work to a session that may do more, and no policy limits reading other sessions. Add those tools to tools.deny if you can do without them.",
];

/** The gateway's matching of names, patterns and groups. An empty `allow` lets every tool pass. */
export type Matcher = (list: Pick<ToolList, "allow" | "deny">) => (tool: string) => boolean;

/** Gives nothing if the config denies the tool already. */
export function offerNativeSendDenial(config: OpenClawConfig, matcher: Matcher): Offer | undefined {
  const shared: PlacedList = { path: ["tools"], list: config.tools ?? {} };
  const denies = ({ deny }: ToolList, tool: string): boolean => !matcher({ deny })(tool);
  if (denies(shared.list, NATIVE)) return undefined;

  function passes({ profile, allow, alsoAllow = [], deny }: ToolList, tool: string): boolean {
    const lists = [allow, profile === "minimal" ? ["session_status"] : []];
    return lists.every((list) => matcher({ allow: list?.length ? [...list, ...alsoAllow] : [], deny })(tool));
  }
  function names({ allow = [], alsoAllow = [] }: ToolList): boolean {
    const ours = [...allow, ...alsoAllow]
      .map((name) => name.trim().toLowerCase())
      .filter((name) => /^peers/.test(name));
    return ours.includes("peers") || (ours.length > 0 && matcher({ allow: ours })(OWN));
  }
  /** An agent's profile and alsoAllow take the place of the shared ones. Its allow and deny apply beside them. */
  function hasNative(own: ToolList): boolean {
    const { profile = shared.list.profile, alsoAllow = shared.list.alsoAllow } = own;
    const lists = [{ profile, alsoAllow }, ...[shared.list, own].map(({ allow, deny }) => ({ allow, deny }))];
    return lists.every((list) => passes(list, NATIVE));
  }

  const agents = agentLists(config);
  const senders = agents.filter(({ list }) => hasNative(list));
  // A name in the shared list reaches every agent, those that are added later too.
  const forAll = names(shared.list) || (hasNative({}) && agents.every(({ list }) => hasNative(list) || names(list)));
  const toName = [
    ...(forAll ? [shared] : []),
    ...senders.filter(({ list }) => !forAll || list.allow?.length || list.alsoAllow),
  ].filter(({ list }) => !names(list));
  const toDeny = narrowerLists(config).filter(
    ({ list }) => toName.length > 0 && !passes(list, NATIVE) && !names(list) && !denies(list, OWN),
  );

  const notes = [...TRADE_OFF];
  if (!forAll) notes.push("Not every agent has sessions_send, so a new agent gets peers_send only if you name it.");
  if (!forAll && !passes({ allow: shared.list.allow }, OWN)) {
    notes.push("Your tools.allow does not name peers_send, and may keep it from every agent.");
  }
  const edits = [
    append(shared, "deny", NATIVE),
    ...toName.flatMap(name),
    ...toDeny.map((at) => append(at, "deny", OWN)),
  ];
  return { name: "deny-sessions-send", why: "Deny sessions_send in the gateway's own config", notes, edits };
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
