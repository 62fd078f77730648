/** One connection to the broker, and how streams, subjects and keys are laid out there. It never reconnects. */
import { AckPolicy, DiscardPolicy, JetStreamApiError, jetstreamManager, RetentionPolicy } from "@nats-io/jetstream";
import type { JetStreamManager, JsMsg } from "@nats-io/jetstream";
import { Kvm, type KV } from "@nats-io/kv";
import { connect, nanos, type NatsConnection } from "@nats-io/transport-node";
import type { Settings } from "./settings.ts";
import { INQUIRY_PERIOD, PACKET_BYTES, type Label } from "./wire.ts";

export const BUCKET = "peers-directory";
const CONSUMER = "gateway";
const MIB = 1024 * 1024;

/** A full stream refuses new packets, which stay with their senders. */
const STREAM = {
  retention: RetentionPolicy.Workqueue,
  discard: DiscardPolicy.New,
  max_bytes: 64 * MIB,
  max_msgs: 100_000,
  max_msg_size: PACKET_BYTES,
  max_age: nanos(INQUIRY_PERIOD),
};

/** One packet at a time, so that one which must be offered again keeps its place. */
const READER = { durable_name: CONSUMER, ack_policy: AckPolicy.Explicit, max_ack_pending: 1, ack_wait: nanos(5000) };

type Topic = Omit<Label, "expires">;

export class Broker {
  readonly #connection: NatsConnection;
  readonly #manager: JetStreamManager;
  readonly #bucket: KV;
  readonly #streams = new Set<string>();

  static async connect({ connection: options, name }: Settings): Promise<Broker> {
    const connection = await connect({ ...options, name, reconnect: false, timeout: 10_000, pingInterval: 20_000 });
    try {
      const limits = { history: 1, max_bytes: 64 * MIB, maxValueSize: PACKET_BYTES };
      const manager = await jetstreamManager(connection);
      const broker = new Broker(connection, manager, await new Kvm(connection).create(BUCKET, limits));
      await broker.#renewConsumer(name);
      return broker;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(connection: NatsConnection, manager: JetStreamManager, bucket: KV) {
    this.#connection = connection;
    this.#manager = manager;
    this.#bucket = bucket;
  }

  /** It changes whenever the broker starts. */
  get processId(): string | undefined {
    return this.#connection.info?.server_id;
  }

  async closed(): Promise<never> {
    throw (await this.#connection.closed()) ?? new Error("the connection was closed");
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  async publish(topic: Topic, packets: Buffer[]): Promise<void> {
    await this.#inStream(topic.to, async () => {
      for (const [index, packet] of packets.entries()) {
        await this.#manager.jetstream().publish(subjectOf(topic, index === packets.length - 1), packet);
      }
    });
  }

  /** Gives a test of whether something that `from` published still waits for `to`. */
  async waiting(from: string, to: string): Promise<(topic: Topic) => boolean> {
    const subjects_filter = `peers.${encode(to)}.${encode(from)}.>`;
    const { state } = await this.#inStream(to, (stream) => this.#manager.streams.info(stream, { subjects_filter }));
    return (topic) => subjectOf(topic) in (state.subjects ?? {});
  }

  /** Takes a waiting message back, and says whether its receiver had never been offered it. */
  withdraw(topic: Topic): Promise<boolean> {
    const { streams, consumers } = this.#manager;
    return this.#inStream(topic.to, async (stream) => {
      const last = await streams.getMessage(stream, { last_by_subj: subjectOf(topic) });
      if (!last) return false;
      await streams.deleteMessage(stream, last.seq, false);
      const { created, delivered } = await consumers.info(stream, CONSUMER);
      return new Date(created) <= last.time && delivered.stream_seq < last.seq;
    });
  }

  /** Runs until the connection ends or the stream is lost. */
  async consume(gateway: string, take: (packet: JsMsg) => Promise<void>): Promise<void> {
    const consumer = await this.#manager.jetstream().consumers.get(streamOf(gateway), CONSUMER);
    const packets = await consumer.consume({ abort_on_missing_resource: true, idle_heartbeat: 5000 });
    for await (const packet of packets) await take(packet);
  }

  async putRoster(gateway: string, packet: Buffer): Promise<void> {
    await this.#bucket.put(encode(gateway), packet);
  }

  /** Gives each of these gateways' rosters, now and whenever it is written. Runs until the connection ends. */
  async watchRosters(gateways: string[], take: (packet: Uint8Array) => Promise<unknown>): Promise<void> {
    const keys = new Set(gateways.map(encode));
    for await (const { key, value } of await this.#bucket.watch({ ignoreDeletes: true }))
      if (keys.has(key)) await take(value);
  }

  /** A broker that was killed can leave a consumer waiting for a packet that is gone, or past one that is still there. */
  #renewConsumer(gateway: string): Promise<void> {
    return this.#inStream(gateway, async (stream) => {
      await this.#manager.consumers.delete(stream, CONSUMER);
      await this.#manager.consumers.add(stream, READER);
    });
  }

  /** Whoever needs a stream first makes it, so mail can wait for a gateway that is down. One that exists is left as it is. */
  async #inStream<T>(gateway: string, work: (stream: string) => Promise<T>): Promise<T> {
    const { streams, consumers } = this.#manager;
    const name = streamOf(gateway);
    try {
      if (!this.#streams.has(name)) {
        await orCreate(streams.info(name), () =>
          streams.add({ name, subjects: [`peers.${encode(gateway)}.>`], ...STREAM }),
        );
        await orCreate(consumers.info(name, CONSUMER), () => consumers.add(name, READER));
        this.#streams.add(name);
      }
      return await work(name);
    } catch (error) {
      this.#streams.delete(name);
      throw error;
    }
  }
}

export function streamOf(gateway: string): string {
  return `peers-in-${encode(gateway)}`;
}

/** Only the last part goes under the message's own subject, so that a message which is listed was published whole. */
export function subjectOf({ to, from, type, id }: Topic, last = true): string {
  return ["peers", ...[to, from, last ? type : "part", id].map(encode)].join(".");
}

function encode(name: string): string {
  return name.replace(/[^A-Za-z0-9-]/g, (character) => `_${Buffer.from(character).toString("hex")}`);
}

async function orCreate(lookUp: Promise<unknown>, create: () => Promise<unknown>): Promise<void> {
  try {
    await lookUp;
  } catch (error) {
    if (!(error instanceof JetStreamApiError && error.status === 404)) throw error;
    await create();
  }
}
