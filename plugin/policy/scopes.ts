/** Whom a session may read and reach. */
import defaults from "../../policies/defaults.json" with { type: "json" };
import { hostCap, hostScope, isBelow, sendCap } from "./host-caps.ts";
import type { LayersOf } from "./inbound.ts";
import { firstValue, type Layers } from "./layer.ts";
import type { Access, HostSettings, Scope, Scopes } from "./policy.ts";
import { ancestorsOf, rootOf, type Session } from "./session.ts";

export const SCOPES: readonly Scope[] = ["self", "tree", "agent", "all"];

/** Says why a target is outside a scope, or nothing. */
export type ScopeTest = (target: Session) => string | undefined;

function narrowest<First extends Scope | undefined>(first: First, ...others: (Scope | undefined)[]): Scope | First {
  return SCOPES.find((scope) => scope === first || others.includes(scope)) ?? first;
}

/** The scopes in force. A sub-agent's reach is the one that it has outside its family. */
export function scopesOf(session: Session, layersOf: LayersOf, host: HostSettings): Scopes {
  const layers = layersOf(session);
  const own = ownScopes(session, layers, host);
  if (!session.parent) return own;
  const root = ownScopes(rootOf(session), layersOf(rootOf(session)), host);
  const sandbox = sandboxReach(session, layers);
  return {
    visibility: own.visibility,
    reach: narrowest(root.reach, sandbox),
    native: { visibility: own.native.visibility, reach: root.native.reach && narrowest(root.native.reach, sandbox) },
  };
}

function ownScopes(session: Session, layers: Layers, host: HostSettings): Scopes {
  const setBy = (trusted: boolean, key: "visibility" | "reach") =>
    narrowest(
      undefined,
      ...layers.map((layer) => (layer.trusted === trusted ? layer.forAgent(session.agent)[key] : undefined)),
    );
  const visibility = setBy(true, "visibility");
  const reach = setBy(true, "reach") ?? visibility;
  const visibilityLimit = layers.some((layer) => layer.invalid) ? "self" : setBy(false, "visibility");
  const reachLimit = setBy(false, "reach");

  const hostLimit = hostScope(session, host);
  const visibilityCap = narrowest(hostLimit, session.powers.sandboxed ? "tree" : undefined);
  const reachCap = narrowest(hostLimit, sandboxReach(session, layers));
  const usual = visibility ?? host.visibility ?? (defaults.visibility as Scope);
  // Strangers write to a group and to a webhook's session, so there the default binds the gateway's tools too.
  const native = ["group", "hook"].includes(rootOf(session).kind) ? usual : visibility;
  return {
    visibility: narrowest(usual, visibilityLimit, visibilityCap),
    reach: narrowest(reach ?? host.visibility ?? (defaults.reach as Scope), reachLimit, reachCap),
    native: {
      visibility: (native ?? visibilityLimit) && narrowest(visibilityCap, native, visibilityLimit),
      reach: (reach ?? reachLimit) && narrowest(reachCap, reach, reachLimit),
    },
  };
}

function sandboxReach(session: Session, layers: Layers): Scope | undefined {
  const lifted = firstValue(layers, (layer) => layer.forAgent(session.agent).reachFromSandbox);
  return !lifted && session.powers.sandboxed ? "tree" : undefined;
}

export function scopeTest(caller: Session, access: Access, layersOf: LayersOf, host: HostSettings): ScopeTest {
  const reading = access === "read" || access === "native-read";
  const sendCapOf = (sender: Session): ScopeTest =>
    reading || access === "reply" ? () => undefined : sendCap(sender, host);
  const around = (centre: Session, scopes: () => Scopes): ScopeTest => {
    const scope = access === "reply" ? "all" : scopeFor(access, scopes());
    const why = `it is outside the caller's ${reading ? "visibility" : "reach"}, which is ${scope}`;
    const cap = hostCap(centre, host);
    const unlisted = sendCapOf(centre);
    return (target) => cap(target) ?? unlisted(target) ?? (contains(scope, centre, target) ? undefined : why);
  };
  const own = around(caller, () => ownScopes(caller, layersOf(caller), host));
  const test =
    reading || !caller.parent
      ? own
      : subagentReach(
          caller,
          own,
          around(rootOf(caller), () => scopesOf(caller, layersOf, host)),
          sendCapOf(caller),
        );

  return (target) => {
    if (target.gateway === undefined && target.id === caller.id) return undefined;
    if (target.incognito) return "it is incognito";
    if (access !== "reply" && rootOf(target).side && rootOf(target).id !== rootOf(caller).id)
      return "it is a side session";
    // Only the plugin reaches other gateways, so its default takes nothing from the gateway's own tools.
    if (access === "native-reach" && target.gateway !== undefined)
      return scopeTest(caller, "reach", layersOf, host)(target);
    return reading && target.gateway !== undefined ? "it is on another gateway, and cannot be read" : test(target);
  };
}

function scopeFor(access: Exclude<Access, "reply">, { visibility, reach, native }: Scopes): Scope {
  return { read: visibility, reach, "native-read": native.visibility, "native-reach": native.reach }[access] ?? "all";
}

function subagentReach(caller: Session, own: ScopeTest, asRoot: ScopeTest, unlisted: ScopeTest): ScopeTest {
  const ancestors = new Set(ancestorsOf(caller).map((above) => above.id));
  return (target) => {
    if (target.gateway === undefined && ancestors.has(target.id)) return undefined;
    return isBelow(target, caller) ? own(target) : (unlisted(target) ?? asRoot(target));
  };
}

export function contains(scope: Scope, centre: Pick<Session, "id" | "agent">, target: Session): boolean {
  if (scope === "all") return true;
  if (scope === "self" || target.gateway !== undefined) return false;
  return (scope === "agent" && target.agent === centre.agent) || ancestorsOf(target).some(({ id }) => id === centre.id);
}
