/** Finds the lists of allowed and denied tools in a gateway's config. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";

export interface ToolList {
  profile?: string;
  allow?: string[];
  alsoAllow?: string[];
  deny?: string[];
  byProvider?: Record<string, ToolList>;
  sandbox?: { tools?: ToolList };
}

export interface PlacedList {
  path: string[];
  list: ToolList;
  /** The values that apply where this list lacks a key. Setting the key would override them. */
  inherited?: ToolList;
}

/** Older configs keep their agents in `list`. */
export function agentLists({ agents, tools }: OpenClawConfig): PlacedList[] {
  return (["entries", "list"] as const).flatMap((roster) =>
    Object.entries<{ tools?: ToolList }>({ ...(agents?.[roster] as object) }).map(([id, agent]) => ({
      path: ["agents", roster, id, "tools"],
      list: agent.tools ?? {},
      inherited: { alsoAllow: tools?.alsoAllow },
    })),
  );
}

/** The lists that bind only some sessions of an agent: those on one provider, in a sandbox, or in a group chat. */
export function narrowerLists(config: OpenClawConfig): PlacedList[] {
  const shared: ToolList = config.tools ?? {};
  const nested = [{ path: ["tools"], list: shared }, ...agentLists(config)].flatMap(({ path, list }) => {
    const providers = Object.entries(list.byProvider ?? {});
    const sandbox = list.sandbox?.tools;
    // A sandbox hides plugin tools by itself, and a new deny list there would replace the gateway's default one.
    const counts = sandbox?.deny ?? sandbox?.allow?.includes("group:plugins");
    return [
      ...providers.map(([id, list]) => ({ path: [...path, "byProvider", id], list })),
      ...(counts ? [{ path: [...path, "sandbox", "tools"], list: sandbox!, inherited: shared.sandbox?.tools }] : []),
    ];
  });
  return [...nested, ...chatLists(config.channels, ["channels"])];
}

/** Each channel nests its group chats in its own way, but all call a chat's list `tools`. */
function chatLists(node: unknown, path: string[]): PlacedList[] {
  if (typeof node !== "object" || node === null) return [];
  if (path.at(-1) === "tools") return [{ path, list: node }];
  return Object.entries(node).flatMap(([key, child]) => chatLists(child, [...path, key]));
}
