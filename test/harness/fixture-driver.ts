/** Takes the steps of a fixture case on a real gateway. Each case gets sessions, names and folders of its own. */
import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import path from "node:path";
import type { Driver } from "../../plugin/simulator/fixtures/driver.ts";
import { postTo } from "../../plugin/socket/client.ts";
import type { Case, GatewayLayers, SessionLayers } from "../../schemas/fixture.generated.d.ts";
import { replaceFile } from "./gateway-home.ts";
import type { Gateway, Session } from "./gateway.ts";
import { idsGiven } from "./mailroom.ts";
import type { Json } from "./tool-surface.ts";

const SUPPORTED_FIELDS = ["agent", "mode", "project", "parent", "policy"];

export interface Places {
  managedFile: string;
  socket: string;
}

export async function gatewayDriver(gateway: Gateway, places: Places, fixture: Case): Promise<Driver> {
  const suffix = `-${randomUUID().slice(0, 6)}`;
  const sessions = new Map<string, Session & { folder: string }>();
  const texts = new Map<string, string>();
  const session = (id: string) => sessions.get(id)!;

  async function create(id: string, fields: Json): Promise<void> {
    const unsupported = Object.keys(fields).find((field) => !SUPPORTED_FIELDS.includes(field));
    if (unsupported) throw new Error(`${unsupported} cannot be set on a real gateway`);
    const { agent = "main", mode = "guarded", project = "shared", parent } = fields;
    const folder = path.join(gateway.home.dir, project + suffix);
    mkdirSync(path.join(folder, ".openclaw"), { recursive: true });
    const options = { agent, name: id + suffix, mode: mode === "bypassPermissions" ? "full" : mode, cwd: folder };
    sessions.set(id, {
      ...(parent ? await spawn(session(parent), options.name) : await gateway.session(options)),
      folder,
    });
  }

  async function spawn(parent: Session, name: string): Promise<Session> {
    const reportTurn = gateway.model.turns(parent).length + 1;
    const { childSessionKey: key } = await gateway.call(parent, "sessions_spawn", { task: "SAY done", label: name });
    // The child's report would otherwise cut into the parent's next turn.
    await gateway.until(() => gateway.model.turns(parent)[reportTurn]);
    await gateway.idle(parent);
    return { ...parent, key, name };
  }

  function setLayers({ managed, gateway: own }: GatewayLayers): void {
    if (managed) replaceFile(places.managedFile, managed);
    if (own) gateway.setPolicy(own);
  }

  async function setSessionLayers(id: string, { session: own, project, local }: SessionLayers = {}): Promise<void> {
    const { key, folder } = session(id);
    if (own) await gateway.rpc("peers.inbound", { session: key, value: (own as Json).crossSessionInbound ?? "unset" });
    if (project) replaceFile(path.join(folder, ".openclaw/peers.yaml"), project);
    if (local) replaceFile(path.join(folder, ".openclaw/peers.local.yaml"), local);
  }

  /** No session is kept busy here, so a queued message is on its way. */
  function receipt(id: string): Promise<Json> {
    return gateway.until(async () => {
      const standing = await gateway.rpc("peers.receipt", { id });
      return standing.status !== "queued" && standing;
    });
  }

  /** Listing the holds makes the plugin read its policy and judge waiting mail again. */
  async function settle(): Promise<void> {
    await gateway.rpc("peers.held");
    for (const id of texts.keys()) await receipt(id);
  }

  function typed(to: string): string {
    const byKey = [...sessions].find(([id, { agent }]) => to === `agent:${agent}:${id}`);
    return byKey?.[1].key ?? to + suffix;
  }

  function sent({ id }: Json, text = ""): Promise<Json> {
    texts.set(id, text);
    return receipt(id);
  }

  setLayers({ managed: {}, gateway: {} });
  for (const [id, fields] of Object.entries(fixture.sessions ?? {})) await create(id, fields ?? {});
  for (const [id, fields] of Object.entries(fixture.sessions ?? {})) await setSessionLayers(id, fields?.policy);
  await settle();
  setLayers(fixture.policy ?? {});
  await settle();

  return {
    async send({ from, to, text, replyTo }) {
      return sent(await gateway.call(session(from), "peers_send", { to: typed(to), message: text, replyTo }), text);
    },
    post: async ({ to, text = "" }) => sent(await postTo(places.socket, { to: typed(to), text }), text),
    receipt,
    approve: (id) => gateway.rpc("peers.approve", { id }).then(() => receipt(id)),
    trust: (id) => gateway.rpc("peers.approve", { id, always: true }).then(() => receipt(id)),
    stop: (id) => gateway.rpc("peers.stop", { task: id }).then(() => receipt(id)),
    deny: (id) => gateway.rpc("peers.deny", { id }).then(() => receipt(id)),
    async policy(layers) {
      setLayers(layers);
      await settle();
    },
    async set({ session: id, mode, policy }) {
      if (mode) {
        // `delivered` comes before the turn ends, and the gateway can refuse a new mode for a turn that is ending.
        await gateway.idle(session(id));
        await gateway.rpc("sessions.patch", { key: session(id).key, permissionMode: mode });
      }
      await setSessionLayers(id, policy);
      await settle();
    },
    async inbox(id) {
      const given = (await idsGiven(gateway, session(id))).map((message) => texts.get(message));
      return { texts: given, count: given.length };
    },
    async list(id) {
      const { sessions: rows } = await gateway.call(session(id), "peers_list", { search: suffix });
      return { names: rows.map(({ name }: Json) => name.replace(suffix, "").replace(/^[^/]*\//, "")) };
    },
    async read({ from, to }) {
      const result = await gateway.call(session(from), "peers_history", { session: session(to).key });
      return { allowed: Array.isArray(result.messages) };
    },
  };
}
