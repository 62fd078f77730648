/** `Approvals`, by the gateway's own methods. */
import type { Mail } from "../../mail/mail.ts";
import type { Message } from "../../mail/message.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { ledTo, requestOf } from "../../operator/lookup.ts";
import type { Connection } from "../sdk/connection.ts";
import { mask } from "../sessions/mask.ts";
import { bareCardFor, cardFor, type CardText, type Choice } from "./card-text.ts";
import type { Approvals } from "./cards.ts";

/** The longest that the gateway allows. */
const CARD_LIFE_MS = 600_000;

/** A card's `toolCallId` is this prefix plus its message's id, so that the plugin can find the card after a reload. */
const MARK = "peers-hold:";

interface Opened {
  id: string;
  /** Set only if someone can see the card. */
  deliveryRoute?: string;
}

interface Ended {
  decision: Choice | null;
  terminalReason?: string;
}

/** The gateway's name for its own apps, as a channel. */
const APPS = "webchat";

export function gatewayApprovals(mail: Mail, connect: () => Connection, ownersGetPosts: () => boolean): Approvals {
  /**
   * The gateway sends a card to its session's chat channel and to the owners there, and tells a group that it has. A card
   * stays in the apps if it comes from them and names no session that a channel is bound to.
   */
  function addressOf(session?: Peer): object {
    const inSession = { agentId: session?.agent, sessionKey: session?.key };
    if (!ownersGetPosts() && session?.kind !== "group") return inSession;
    const hasChannel = session?.channel !== undefined && session.channel !== APPS;
    return { ...inSession, turnSourceChannel: APPS, ...(hasChannel && { sessionKey: undefined }) };
  }

  /** The gateway records a device, a chat account or only the name of an app, and never a person. */
  async function whoAnswered(id: string): Promise<string> {
    type Found = { approval: { resolver?: { kind: string; id?: string } } };
    const found = await connect()
      .request<Found>("approval.get", { id })
      .catch(() => undefined);
    const { kind, id: name = "" } = found?.approval.resolver ?? {};
    const where = kind === "device" ? ` on device ${name.slice(0, 12)}` : name && ` in ${plainLine(name, 60)}`;
    return `an operator${where} via an approval card`;
  }

  /** A card shows a countdown, so it ends with its hold. It ends just after the hold, or it would be opened again. */
  function lifeOfCard({ unseen, deadline = Infinity }: Message): number {
    const left = unseen ? mail.policy.settings().dialogExpiry : deadline - mail.host.now();
    return Math.min(Math.max(left, 0) + 3000, CARD_LIFE_MS);
  }

  return {
    ready: () => !connect().problem,

    async open(message, reach, session) {
      const request = (text: CardText): Promise<Opened> =>
        connect().request("plugin.approval.request", {
          ...text,
          pluginId: "peers",
          toolCallId: MARK + message.id,
          ...addressOf(session),
          timeoutMs: lifeOfCard(message),
          twoPhase: true,
        });
      const { id, deliveryRoute } = await request(
        cardFor(
          message,
          reach,
          mail.messages.text(message.id) ?? "",
          mask,
          ledTo(mail, message)?.text,
          requestOf(mail, message),
        ),
      ).catch((error: Error & { gatewayCode?: string }) => {
        // The gateway spells out some characters, which can take a text past its limit.
        if (error.gatewayCode !== "INVALID_REQUEST") throw error;
        return request(bareCardFor(message, reach));
      });
      return deliveryRoute ? { id, message: message.id, forwarded: deliveryRoute === "forwarder" } : undefined;
    },

    async answer({ id }) {
      const wait = { timeoutMs: 2 * CARD_LIFE_MS };
      const { decision, terminalReason } = await connect().request<Ended>("plugin.approval.waitDecision", { id }, wait);
      // The gateway also denies by itself, as when its own store fails.
      return decision && terminalReason === "user" ? { choice: decision, by: await whoAnswered(id) } : undefined;
    },

    async remove({ id }, decision) {
      // This fails when a person or the clock has just ended the card.
      await connect()
        .request("plugin.approval.resolve", { id, decision })
        .catch(() => undefined);
    },

    async leftOpen() {
      type Listed = { id: string; request: { toolCallId?: string | null } }[];
      const all = await connect().request<Listed>("plugin.approval.list", {});
      return all.flatMap(({ id, request: { toolCallId } }) =>
        toolCallId?.startsWith(MARK) ? { id, message: toolCallId.slice(MARK.length) } : [],
      );
    },
  };
}
