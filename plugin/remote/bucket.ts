/** The directory on the broker: a bucket with each gateway's announcement and rosters. */
import type { JetStreamManager, StoredMsg } from "@nats-io/jetstream";
import { Kvm, type KV } from "@nats-io/kv";
import { encode } from "./ids.ts";
import type { Replicas } from "./replicas.ts";
import { PACKET_BYTES } from "./wire.ts";

export const BUCKET = "peers-directory";
const STREAM = `KV_${BUCKET}`;
const LIMITS = { history: 1, max_bytes: 64 * 1024 * 1024, maxValueSize: PACKET_BYTES };

/** `to` is `*` for what every gateway may read. `ageMs` is how long the broker has had the packet. */
export type Take = (packet: Uint8Array, to: string, ageMs: number) => Promise<unknown>;

export class Bucket {
  readonly #manager: JetStreamManager;
  readonly #kv: KV;
  /** The broker's clock less `performance.now()`. */
  #clockOffset = Date.now() - performance.now();
  #lastSeq = 0;

  static async open(manager: JetStreamManager, replicas: Replicas): Promise<Bucket> {
    const buckets = new Kvm(manager.jetstream());
    const kv = await replicas.create((copies) => buckets.create(BUCKET, { ...LIMITS, replicas: copies }));
    replicas.note(await manager.streams.info(STREAM));
    return new Bucket(manager, kv);
  }

  private constructor(manager: JetStreamManager, kv: KV) {
    this.#manager = manager;
    this.#kv = kv;
  }

  async announcementOf(gateway: string): Promise<Uint8Array | undefined> {
    return (await this.#get(announcementKey(gateway)))?.data;
  }

  /** The broker timestamps the announcement, and that tells this gateway the broker's time. */
  async putAnnouncement(gateway: string, packet: Buffer): Promise<void> {
    const seq = await this.#kv.put(announcementKey(gateway), packet);
    const answeredAt = performance.now();
    if (seq <= this.#lastSeq) throw new Error("it was made anew");
    this.#lastSeq = seq;
    const stored = await this.#get(announcementKey(gateway));
    if (stored?.seq === seq) this.#clockOffset = stored.time.getTime() - answeredAt;
  }

  async putRoster(from: string, to: string, packet: Buffer): Promise<void> {
    await this.#kv.put(rosterKey(from, to), packet);
  }

  /** An earlier release may have left this gateway's sessions on the broker in plain text. */
  async deletePlainRoster(from: string): Promise<void> {
    if (await this.#get(rosterKey(from, "*"))) await this.#kv.delete(rosterKey(from, "*"));
  }

  /** Gives what these gateways have written for `own`, now and whenever they write, until the signal or a fault. */
  async watch(own: string, gateways: string[], take: Take, signal: AbortSignal): Promise<void> {
    const keys = new Set(
      gateways.flatMap((from) => [announcementKey(from), rosterKey(from, "*"), rosterKey(from, own)]),
    );
    const follow = async (filter: string, to: string): Promise<void> => {
      const entries = await this.#kv.watch({ key: filter, ignoreDeletes: true });
      if (signal.aborted) return entries.stop();
      signal.addEventListener("abort", () => entries.stop());
      for await (const { key, value, created } of entries) {
        if (keys.has(key)) await take(value, to, performance.now() + this.#clockOffset - created.getTime());
      }
    };
    await Promise.race([follow("*", "*"), follow(`${encode(own)}.*`, own)]);
  }

  /** Reads from the stream's leader, because another copy may lag. A deleted key has no data. */
  async #get(key: string): Promise<StoredMsg | undefined> {
    const stored = await this.#manager.streams.getMessage(STREAM, { last_by_subj: `$KV.${BUCKET}.${key}` });
    return stored?.data.length ? stored : undefined;
  }
}

/** No gateway's name encodes to this form, so it cannot be the key of a roster. */
export function announcementKey(gateway: string): string {
  return `_key_${encode(gateway)}`;
}

export function rosterKey(from: string, to: string): string {
  return to === "*" ? encode(from) : `${encode(to)}.${encode(from)}`;
}
