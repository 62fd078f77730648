/** A plugin that upsets a session's turn once: it holds the turn or a reload, cuts a tool's result, or kills its own gateway. */
import { setTimeout as sleep } from "node:timers/promises";

const traps = (globalThis[Symbol.for("crash-probe")] ??= new Map());
const service = () => globalThis[Symbol.for("openclaw-peers.shared.service")].service;

export default {
  id: "probe",
  register(api) {
    api.registerGatewayMethod("probe", ({ params: { key, trap }, respond }) => {
      if (trap) traps.set(key, trap);
      if (trap === "hold the reload until the turn ends") holdReload(api, key);
      respond(true, { sprung: !traps.has(key) });
    });
    api.registerGatewayMethod("probe.readDuringWrite", async ({ params: { key, part }, respond }) =>
      respond(true, await readDuringWrite(api, key, part)),
    );
    const springs = (trap, { sessionKey }) => traps.get(sessionKey) === trap && traps.delete(sessionKey);
    api.registerAgentToolResultMiddleware(({ result }, run) => {
      if (!springs("cut the tool's result", run)) return undefined;
      const text = result.content.map((part) => part.text).join("\n");
      const rest = text.slice(text.indexOf("line 14"));
      return { result: { ...result, content: [{ type: "text", text: rest }] } };
    });
    api.on("before_agent_run", (_event, run) =>
      springs("hold before the prompt is stored", run) ? new Promise(() => {}) : undefined,
    );
    api.on(
      "model_call_started",
      (_event, run) => void (springs("kill before the request", run) && process.kill(process.pid, "SIGKILL")),
      { priority: -1 },
    );
  },
};

/** The next service starts only once the last one has stopped, so this keeps open the gap between the two. */
function holdReload(api, key) {
  service().onStop(async () => {
    const ended = Promise.withResolvers();
    const unsubscribe = api.runtime.events.onAgentEvent(({ sessionKey, stream, data }) => {
      if (sessionKey === key && stream === "lifecycle" && data.phase === "end") ended.resolve();
    });
    traps.delete(key);
    await ended.promise;
    unsubscribe();
  });
}

/** Has the plugin read a transcript or a queue just after a write to the session has begun, as one does at the start of a turn. */
async function readDuringWrite(api, key, part) {
  const { directory, connection, mail } = service();
  await connection.whenReady();
  const peer = await directory.get(key);
  const write = api.runtime.agent.session
    .patchSessionEntry({ agentId: peer.agent, sessionKey: key, update: () => ({ updatedAt: Date.now() }) })
    .then(() => "written", String);
  const overlapped = (await Promise.race([write, sleep(0)])) === undefined;
  const read =
    part === "queue"
      ? await mail.host.trace(peer, { marker: "before the first crash" })
      : (await directory.transcripts.page(peer, { limit: 1 })).rows[0].text;
  return { overlapped, write: await write, read };
}
