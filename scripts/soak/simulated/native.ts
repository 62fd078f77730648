/** `sessions_send` as the gateway carries it, with the calls into mail that `gateway/guard/` makes along the way. */
import type { Run } from "../../../plugin/mail/host.ts";
import type { Message } from "../../../plugin/mail/message.ts";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { envelope } from "../../../plugin/mail/text/envelope.ts";
import { sendAndWait } from "../../../plugin/tools/sending.ts";
import { callSend } from "./agents.ts";
import type { Turn } from "./turn.ts";
import type { HostedWorld } from "./host.ts";

interface NativeTurn {
  run: string;
  /** The gateway knows both sessions by their keys alone. */
  session: string;
  from: string;
  prompt: string;
  /** A final text that the gateway passes back has no message yet. */
  message?: string;
}

export class NativeSends {
  /** The turns that the gateway has taken and not yet begun, oldest first. */
  readonly waiting: NativeTurn[] = [];
  readonly #world: HostedWorld;

  constructor(world: HostedWorld) {
    this.#world = world;
  }

  send(caller: Peer, mode?: "steer" | "notify"): void {
    const { host, faults, dice } = this.#world;
    // The gateway would hold the call open for the reply. Here that wait always runs out at once.
    const timeoutSeconds = !mode && dice.chance(0.3) ? 30 : 0;
    callSend(this.#world, caller, { timeoutSeconds }, async (call, args) => {
      const { mail } = call;
      let receiver: Peer | undefined;
      const useNativeDelivery = (to: Peer): boolean =>
        mail.native.wayBackIsOpen(caller, (receiver = to), { asks: timeoutSeconds > 0 }) &&
        (mode === "steer" ? mail.provenance.current(to.id) !== undefined : mode !== "notify");
      const result = await sendAndWait(
        call,
        { ...args, tool: "sessions_send" },
        { notification: mode === "notify", useNativeDelivery },
      );
      if (result.status !== "handed-off") return result;
      const message = mail.messages.get(result.id)!;
      const prompt = envelope([{ message, text: args.message! }]);
      if (mode === "steer") mail.native.noteSteering(message, receiver!);
      if (faults.crashed) return result;
      if (mode === "steer") host.steer(message.to.id, prompt);
      else
        this.waiting.push({ run: host.newId(), session: message.to.id, from: caller.id, prompt, message: message.id });
      return result;
    });
  }

  passBack({ session, repliesTo }: Turn, text: string): void {
    if (!repliesTo || !this.#world.exists(repliesTo)) return;
    this.waiting.push({ run: this.#world.host.newId(), session: repliesTo.id, from: session.id, prompt: text });
  }

  async beginNext(): Promise<void> {
    const { host, mail, witness } = this.#world;
    const place = this.waiting.findIndex(({ session }) => !host.busy({ id: session }));
    if (place < 0) return;
    const turn = this.waiting.splice(place, 1)[0]!;
    const [from, to] = [turn.from, turn.session].map((id) => this.#world.session(id));
    if (!to || to.archived || (from && !turn.message && mail.native.exchanges.endsHere(from, to))) return;
    const named = (): Message[] => (turn.message ? [mail.messages.get(turn.message) ?? []].flat() : []);

    const follow = (run: Run): void => {
      const arrived = named().filter(({ status }) => status === "handed-off");
      for (const message of arrived) mail.courier.deliveries.offerNatively(run, message);
      if (arrived.length > 0) mail.native.exchanges.begin(run, turn.from, arrived);
      else mail.native.exchanges.noteReply(run, turn.from, { isAnnounceStep: false });
    };
    const admit = async (run: Run): Promise<boolean> => {
      const { id, status } = (await mail.native.arrivals.judge(run, {
        from,
        to,
        text: turn.prompt,
        named: named(),
      })) as Message;
      if (status !== "handed-off" || this.#world.faults.crashed) return false;
      witness.letters.catchUp();
      const letter = witness.letters.byId.get(id)!;
      if (!this.#world.witness.mayBeGiven(letter)) witness.broken("let through against policy", letter);
      if (!turn.message) witness.given(letter);
      return true;
    };
    await host.beginJudgedTurn(to.id, turn, { follow, admit, repliesTo: from });
  }
}
