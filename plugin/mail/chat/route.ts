/** A chat, or a thread in one, on any channel. */
export interface Route {
  channel: string;
  to: string;
  accountId?: string;
  threadId?: string | number;
}

/** The chat in which a person started some work, and the run that was answering the person there. */
export interface Chat {
  route: Route;
  run: string;
  /** That run did not wait for an answer, so the chat is not told if none comes. */
  answerOptional?: true;
}

export function isSameRoute(a?: Route, b?: Route): boolean {
  const parts = (route?: Route): string =>
    route ? JSON.stringify([route.channel, route.to, route.accountId, String(route.threadId ?? "")]) : "";
  return parts(a) === parts(b);
}
