import { forecast } from "../../mail/send/forecasts.ts";
import { fold, searchFor, uniqueNames } from "../../mail/sessions/names.ts";
import { oneLine, span, table } from "../layout.ts";
import { keyOf, listedSessions, sessionNamed } from "../lookup.ts";
import { stacked } from "../narrow.ts";
import { defineOperation } from "../operation.ts";

const REACH = {
  self: "you",
  delivered: "yes",
  confined: "confined",
  forwarded: "yes",
  held: "if approved",
  refused: "no",
  unreachable: "no",
};

export const list = defineOperation({
  name: "list",
  scope: "operator.read",
  summary: "List sessions, with their classes and waiting mail",
  words: ["search"],

  async run({ mail, here }, { agent, from, search = "", limit = 100 }) {
    const everyone = await listedSessions(mail);
    const nameOf = uniqueNames(everyone);
    const caller = from ? await sessionNamed(mail, from) : here ? await mail.directory.get(here) : undefined;
    const matching = everyone.filter((session) => !agent || session.agent === fold(agent)).filter(searchFor(search));
    const open = mail.background.attempt("counting waiting mail", () => mail.messages.open()) ?? [];
    const waiting = Map.groupBy(open, ({ to, status }) => `${status} ${to.id}`);

    const underWay = (mail.background.attempt("reading tasks", () => mail.tasks.allOpen()) ?? []).filter(
      ({ stopped }) => !stopped,
    );
    const sessions = matching.slice(0, limit).map((session) => {
      const { receives, why } = mail.policy.classOf(session);
      const remoteState = session.gateway && (session.offline ? "offline" : "remote");
      return {
        key: keyOf(session),
        name: nameOf(session),
        agent: session.agent,
        kind: session.kind,
        gateway: session.gateway,
        class: receives,
        why,
        state:
          remoteState ||
          (mail.background.attempt("reading side sessions", () => mail.confine.sides.isBusy(session))
            ? "busy"
            : "idle"),
        tasks: underWay.flatMap(({ id, sessions }) => (sessions.some((one) => one.id === session.id) ? id : [])),
        inbound: session.gateway ? undefined : mail.policy.inboundSetting(session),
        held: waiting.get(`held ${session.id}`)?.length ?? 0,
        queued: waiting.get(`queued ${session.id}`)?.length ?? 0,
        updatedAt: session.updatedAt,
        lastRun: mail.host.busy(session) ? undefined : session.lastRun?.status,
        folder: session.root,
        reach:
          caller && (session.id === caller.id ? ("self" as const) : forecast(mail, caller, { session })[0].outcome),
      };
    });
    return { self: caller && nameOf(caller), sessions, total: matching.length };
  },

  render({ self, sessions, total }, { chat, now }) {
    const you = self ? [`You are ${oneLine(self)}.`, ""] : [];
    if (total === 0) return [...you, "No session matches."];
    const rows = sessions.map(
      ({ name, key, state, inbound, held, queued, updatedAt, lastRun, reach, folder, ...session }) => ({
        name,
        class: session.class,
        state: lastRun && lastRun !== "done" ? `${state} (${lastRun})` : state,
        reach: reach && REACH[reach],
        inbound: inbound && `${inbound.inbound} (${inbound.layer})`,
        tasks: session.tasks.join(" ") || undefined,
        held: held || undefined,
        queued: queued || undefined,
        active: updatedAt && `${span(now - updatedAt)} ago`,
        key,
        folder,
      }),
    );
    const cut = `The newest ${sessions.length} of ${total}. Give a word to search for, --agent or --limit.`;
    return [...you, ...(chat ? stacked(rows) : table(rows)), ...(total > sessions.length ? ["", cut] : [])];
  },
});
