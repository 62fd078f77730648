/** What a session's runtime keeps the plugin from doing, and what would help. `status` and `setup` both say it. */
import { searchesUnseen } from "./models.ts";
import { powersOf } from "./powers.ts";
import { CODEX } from "./runtimes.ts";
import { OWN_HARNESS, type ConfiguredSession } from "./session.ts";

interface Limit {
  text: string;
  fix: string;
}

/** Each limit once, with the sessions or agents that have it. */
export function groupByLimit<T>(all: T[], configure: (one: T) => ConfiguredSession): (Limit & { limited: T[] })[] {
  const limits = all.flatMap((one) => limitsOf(configure(one)).map((limit) => ({ limit, one })));
  return [...Map.groupBy(limits, ({ limit }) => limit.text).values()].map((same) => ({
    ...same[0]!.limit,
    limited: same.map(({ one }) => one),
  }));
}

function limitsOf(session: ConfiguredSession): Limit[] {
  const { runtimes, opaque, unsure } = powersOf(session);
  const [{ harness, provider }] = session.models as [ConfiguredSession["models"][0]];
  const searchFix =
    harness === CODEX
      ? "Set tools.web.search.openaiCodex.enabled to false. Searches then go through the gateway's web_search."
      : "Set tools.web.search.provider. Searches then go through the gateway's web_search.";
  const limits = [
    runtimes &&
      opaque && {
        text: `mail that policy would confine is held, because ${opaque}`,
        fix: `Use the ${OWN_HARNESS} runtime, claude-cli, or a Codex that the gateway starts.`,
      },
    unsure && {
      text: `the class is unknown, because ${unsure}`,
      fix: "Set the agent's tools.exec.mode to deny, or take that model off the agent.",
    },
    searchesUnseen(session, provider) && {
      text: "every turn is marked untrusted, and mail that policy would confine in place is held, because the model searches the web with no call",
      fix: searchFix,
    },
  ];
  return limits.filter((limit) => typeof limit === "object");
}
