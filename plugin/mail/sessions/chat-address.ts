/** A chat, or a thread in one, on any channel. */
export interface ChatAddress {
  channel: string;
  to: string;
  accountId?: string;
  threadId?: string | number;
}

/** The chat in which a person started some work, and the run that was answering the person there. */
export interface Chat {
  route: ChatAddress;
  run: string;
  /** That run did not wait for an answer, so the chat is not told if none comes. */
  answerOptional?: true;
}

export function isSameRoute(a?: ChatAddress, b?: ChatAddress): boolean {
  const parts = (route?: ChatAddress): string =>
    route ? JSON.stringify([route.channel, route.to, route.accountId, String(route.threadId ?? "")]) : "";
  return parts(a) === parts(b);
}
