/** Tokens by which a script proves which session started it. The store keeps only their hashes. */
import { hash, randomBytes } from "node:crypto";
import type { Mail, Table } from "../mail/mail.ts";
import { generationOf, type Peer } from "../mail/sessions/directory.ts";
import { withSessions, type Sessions } from "../mail/sessions/gather.ts";

interface Grant {
  digest: string;
  session: string;
  life?: string;
}

export class Tokens {
  readonly #mail: Mail;
  readonly #grants: Table<Grant>;
  /** By session. After a restart a session gets a new token, and its running scripts keep the old one. */
  readonly #latest = new Map<string, string>();

  constructor(mail: Mail) {
    this.#mail = mail;
    this.#grants = mail.table("tokens");
    mail.events.on("reset", (id) => this.#revoke(({ session }) => session === id));
  }

  issue(session: Peer): string {
    const { id } = session;
    const life = generationOf(session);
    const latest = this.#latest.get(id);
    const grant = latest === undefined ? undefined : this.#grants.get(digestOf(latest));
    if (latest && grant && grant.life === life) return latest;
    const token = randomBytes(32).toString("hex");
    const digest = digestOf(token);
    this.#grants.put({ digest, session: id, life }, digest);
    this.#latest.set(id, token);
    return token;
  }

  /** The token's session, unless that has since been reset, archived or deleted. */
  async holder(token: string): Promise<Peer | undefined> {
    const digest = digestOf(token);
    const ids = (): string[] => [this.#grants.get(digest)?.session ?? []].flat();
    return withSessions(this.#mail.host.directory, ids, (sessions) => {
      const grant = this.#grants.get(digest);
      return grant && holderOf(grant, sessions);
    });
  }

  forgetDead(): Promise<void> {
    const ids = (): string[] => this.#grants.all().map(({ session }) => session);
    return withSessions(this.#mail.host.directory, ids, (sessions) =>
      this.#revoke((grant) => !holderOf(grant, sessions)),
    );
  }

  #revoke(isDead: (grant: Grant) => boolean): void {
    const dead = this.#grants.all().filter(isDead);
    if (dead.length === 0) return;
    this.#mail.transaction(() => {
      for (const { digest, session } of dead) {
        this.#grants.delete(digest);
        if (digestOf(this.#latest.get(session) ?? "") === digest) this.#latest.delete(session);
      }
    });
  }
}

function holderOf(grant: Grant, sessions: Sessions): Peer | undefined {
  const session = sessions(grant.session);
  return session && !session.archived && generationOf(session) === grant.life ? session : undefined;
}

function digestOf(token: string): string {
  return hash("sha256", token);
}
