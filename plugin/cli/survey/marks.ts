/** The marks that bear on a survey, and how an agent's sessions can get them. */
import type { MarkDocument, PolicyDocument, RuleDocument } from "../../../schemas/policy.generated.d.ts";
import type { GatewayConfig } from "../../policy/config/config.ts";
import { fold, listOf, matcher } from "../../policy/pattern.ts";
import { selectorsOf } from "../../policy/rules.ts";
import { UNTRUSTED, type Kind, type Session } from "../../policy/session.ts";
import type { PolicyStack } from "../../policy/stack.ts";
import { canOpen } from "./selectors.ts";

export class SurveyMarks {
  /** The marks that some rule selects. No other can change a decision. */
  readonly selected: string[];
  /** Whether a rule that selects a mark can apply to a sender that runs any command. */
  readonly stopsBypassing: boolean;
  /** The selected marks that can let a text get further than it would without them. */
  readonly opening: string[];
  /** The sources of the marks in `opening`. */
  readonly openingSources: MarkDocument[];
  /** The kinds of session that the config lets strangers write to. */
  readonly publicKinds: Kind[];
  readonly #policy: PolicyStack;
  readonly #defined: [string, MarkDocument][];
  readonly #byTools = new Map<string, Map<string, string>>();

  constructor({ channels = {}, hooks }: GatewayConfig, policy: PolicyStack, documents: PolicyDocument[]) {
    this.#policy = policy;
    this.#defined = documents.flatMap(({ marks = {} }) =>
      Object.entries(marks).map(([name, sources]): [string, MarkDocument] => [fold(name), sources]),
    );
    const names = [...new Set([UNTRUSTED, ...this.#defined.map(([name]) => name)])].sort();
    const selectedBy = (some: RuleDocument[]): string[] =>
      names.filter(matcher(some.flatMap(selectorsOf).flatMap(({ mark }) => listOf(mark))));
    const rules = documents.flatMap((document) => document.rules ?? []);
    this.selected = selectedBy(rules);
    this.stopsBypassing = selectedBy(rules.filter((rule) => !sparesBypassing(rule))).length > 0;
    this.opening = selectedBy(rules.filter(canOpen));
    this.openingSources = this.#defined.flatMap(([name, sources]) => (this.opening.includes(name) ? sources : []));
    this.publicKinds = [];
    if (Object.keys(channels).some((name) => name !== "defaults")) this.publicKinds.push("group");
    if (hooks?.enabled) this.publicKinds.push("hook");
  }

  /** The sets of marks that a session can get without any mail. The first is `own`, which the session always has. */
  setsOf(session: Session, own: string[]): string[][] {
    const more = this.opening.filter((name) => !own.includes(name) && this.#toolsOf(session).has(name));
    return [[], ...more.map((name) => [name]), ...(more.length > 1 ? [more] : [])].map((some) => union(own, some));
  }

  /** How a stranger's text gets into the session, if it can. */
  untrustedBy(session: Session, own: string[]): string | undefined {
    const tool = this.#toolsOf(session).get(UNTRUSTED);
    if (tool) return `can call ${tool}`;
    if (this.publicKinds.includes(session.kind)) return `can be in a ${session.kind === "hook" ? "webhook" : "group"}`;
    const byKindAlone = session.kind === "group" || session.kind === "hook";
    return own.includes(UNTRUSTED) && !byKindAlone ? `has the mark ${UNTRUSTED}` : undefined;
  }

  /** By mark, one of the session's tools that can give it. An MCP server's tools are known only by a pattern. */
  #toolsOf(session: Session): Map<string, string> {
    const has = session.tools?.mayHave ?? [];
    let found = this.#byTools.get(has.join());
    if (found) return found;
    this.#byTools.set(has.join(), (found = new Map<string, string>()));
    const named = this.#defined.flatMap(([, { tools = [] }]) => tools.map(fold)).filter(matcher(has));
    for (const tool of [...has, ...named].reverse()) {
      for (const name of this.#policy.marksOfCall(session, tool, [])) found.set(name, tool);
    }
    for (const [name, { paths }] of this.#defined) {
      if (paths?.length && has.includes("read") && !found.has(name)) found.set(name, "read");
    }
    return found;
  }
}

export function union(some: string[], others: string[]): string[] {
  return others.every((name) => some.includes(name)) ? some : [...new Set([...some, ...others])].sort();
}

function sparesBypassing({ from }: RuleDocument): boolean {
  return [from?.not ?? []].flat().some(({ class: left }) => listOf(left).includes("bypassing"));
}
