/** What a session, a script or a person asks to have sent. */
import type { Send } from "../../policy/send-checks.ts";
import type { Message } from "../message.ts";
import type { Sources } from "../provenance/sources.ts";
import type { ChatAddress } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Origin } from "../task.ts";

export interface Addressing extends Pick<Send, "tool" | "withinReach" | "automatic" | "answer"> {
  /** A script and a person have no session. */
  from?: Peer;
  /** What was typed, or a session that has been picked already. */
  to: string | Peer;
  replyTo?: string;
  /** The send also asks for an idle notice, so it is refused if the receiver cannot give one. */
  watching?: boolean;
}

export interface SendRequest extends Addressing {
  text: string;
  /** A script has proved that the receiver itself started it. */
  ownChild?: boolean;
  /** The person who wrote it, as the log names them. It needs no approval, but policy can still refuse it. */
  person?: string;
  /** The receiver's answer is to come back. */
  wantsReply?: boolean;
  converse?: boolean;
  /**
   * The host's own tool would give the message a turn of its own and pass that turn's final text back, whether or not
   * the sender waits. If the plugin carries the message, it does the same.
   */
  passesAnswerBack?: boolean;
  /** What its author has read, if it does not come from the session's current turn. */
  sources?: Sources;
  /** When its author began to write it, if a reset may have come since. */
  writtenSince?: number;
  notification?: boolean;
  ownTurn?: boolean;
  direct?: boolean;
  /** How its task begins, if it comes from no turn. */
  origin?: Origin;
  /** The chat in which a person is talking to the sender's turn. */
  chat?: ChatAddress;
  /** Set for a copy of a send to several. `counted` says that an earlier copy has counted toward their chain. */
  copyOf?: { broadcast: string; counted: boolean };
  useNativeDelivery?(to: Peer): boolean;
  /** Called as the message is stored, before anything else can happen to it. It is not called for a refusal. */
  onStored?(message: Message, to: Peer): void;
}
