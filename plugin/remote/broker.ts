/** One connection to the broker, and how streams, subjects and keys are laid out there. It never reconnects. */
import { setTimeout as sleep } from "node:timers/promises";
import {
  AckPolicy,
  DiscardPolicy,
  JetStreamApiError,
  jetstreamManager,
  RetentionPolicy,
  type ConsumerConfig,
  type JetStreamManager,
  type JsMsg,
} from "@nats-io/jetstream";
import { connect, nanos, TimeoutError, type NatsConnection } from "@nats-io/transport-node";
import { messageOf } from "../policy/document/diagnostic.ts";
import { Bucket } from "./bucket.ts";
import { encode } from "./ids.ts";
import { NameTaken, type NameClaim } from "./name-claim.ts";
import { Replicas } from "./replicas.ts";
import type { Settings } from "./settings.ts";
import { HEADER_BYTES, INQUIRY_PERIOD, PACKET_BYTES, type Label } from "./wire.ts";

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

/** So many messages leave together, or packets are taken together. They share round trips, commits and a turn. */
export const BATCH = 16;

const READER = { durable_name: CONSUMER, ack_policy: AckPolicy.Explicit, ack_wait: nanos(5000) };

/** A consumer that hands out nothing over this many looks, while packets wait, is stuck. */
const STUCK = { looks: 3, everyMs: 4000 };

type Topic = Omit<Label, "expires">;

/** The packets of one body. */
export interface Parcel {
  topic: Topic;
  packets: Buffer[];
}

export class Broker {
  readonly replicas: Replicas;
  readonly #connection: NatsConnection;
  readonly #manager: JetStreamManager;
  readonly #isCluster: boolean;
  readonly #reader: Partial<ConsumerConfig>;
  readonly #nameClaim: NameClaim;
  readonly #claimSubject: string;
  readonly #streams = new Set<string>();
  #fault?: Error;

  static async connect(settings: Settings, nameClaim: NameClaim): Promise<Broker> {
    const connection = await dial(settings);
    try {
      const broker = new Broker(connection, await jetstreamManager(connection), settings, nameClaim);
      await broker.claimName();
      await broker.#prepareConsumer(settings.name);
      return broker;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  private constructor(connection: NatsConnection, manager: JetStreamManager, settings: Settings, nameClaim: NameClaim) {
    this.#isCluster = Boolean(connection.info?.cluster);
    // A cluster's consumer outlives a connection, and would hand out new packets before those that it must offer again.
    this.#reader = { ...READER, max_ack_pending: this.#isCluster ? 1 : BATCH };
    this.replicas = new Replicas(manager, this.#isCluster, settings.replicas);
    this.#connection = connection;
    this.#manager = manager;
    this.#nameClaim = nameClaim;
    this.#claimSubject = `peers-present.${encode(settings.name)}`;
    nameClaim.defend(connection, this.#claimSubject, () => {
      this.#fault = new NameTaken();
      void connection
        .flush()
        .catch(() => {})
        .then(() => connection.close());
    });
  }

  /**
   * This id changes whenever the broker starts. A cluster has none, because a node that takes over can lack the latest
   * state.
   */
  get processId(): string | undefined {
    return this.#isCluster ? undefined : this.#connection.info?.server_id;
  }

  /** The most that one packet can hold of a body. */
  get partBytes(): number {
    return Math.min(PACKET_BYTES, this.#connection.info?.max_payload ?? Infinity) - HEADER_BYTES;
  }

  async closed(): Promise<never> {
    throw (await this.#connection.closed()) ?? this.#fault ?? new Error("the connection was closed");
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  /** Throws `NameTaken` if another gateway has had this one's name for longer. */
  claimName(): Promise<void> {
    return this.#nameClaim.claim(this.#connection, this.#claimSubject);
  }

  openBucket(): Promise<Bucket> {
    return Bucket.open(this.#manager, this.replicas);
  }

  /** Publishes in order. Only the parts of one body wait for each other, so that a last part proves the earlier ones. */
  async publish(to: string, parcels: Parcel[]): Promise<void> {
    await this.#inStream(to, async () => {
      const stored: Promise<unknown>[] = [];
      for (const { topic, packets } of parcels) {
        for (const [index, packet] of packets.entries()) {
          if (index > 0) await Promise.all(stored);
          stored.push(this.#manager.jetstream().publish(subjectOf(topic, index === packets.length - 1), packet));
        }
      }
      await Promise.all(stored);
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

  /** Runs until the connection ends or the stream is lost. A packet comes again and again until it is acknowledged. */
  async consume(gateway: string, take: (packet: JsMsg) => void): Promise<void> {
    const consumer = await this.#manager.jetstream().consumers.get(streamOf(gateway), CONSUMER);
    const packets = await consumer.consume({ abort_on_missing_resource: true, idle_heartbeat: 5000 });
    let looks = 0;
    const read = async (): Promise<void> => {
      for await (const packet of packets) {
        looks = 0;
        take(packet);
      }
    };
    const watch = async (): Promise<void> => {
      while (looks < STUCK.looks) {
        await sleep(STUCK.everyMs, undefined, { ref: false });
        if (this.#connection.isClosed()) return;
        const info = await this.#manager.streams.info(streamOf(gateway)).catch(() => {});
        looks = info?.state.messages ? looks + 1 : 0;
      }
      await this.#renewConsumer(streamOf(gateway));
      throw new Error("the broker handed out none of the packets that wait");
    };
    await Promise.race([read(), watch()]);
  }

  /**
   * A broker that was killed can leave a consumer waiting for a packet that is gone, or past a packet that is still
   * there. On a cluster a working consumer is kept, because one made while a node is down may not survive the loss of
   * another node.
   */
  #prepareConsumer(gateway: string): Promise<void> {
    return this.#inStream(gateway, async (stream) => {
      const works = this.#isCluster && (await this.#manager.consumers.info(stream, CONSUMER).catch(() => {}));
      if (!works) await this.#renewConsumer(stream);
    });
  }

  /** A consumer that has lost its leader is deleted without an answer. */
  async #renewConsumer(stream: string): Promise<void> {
    await this.#manager.consumers.delete(stream, CONSUMER).catch(() => {});
    await this.#manager.consumers.add(stream, this.#reader);
  }

  /** Whoever needs a stream first makes it, so mail can wait for a gateway that is down. One that exists is left as it is. */
  async #inStream<T>(gateway: string, work: (stream: string) => Promise<T>): Promise<T> {
    const { streams, consumers } = this.#manager;
    const name = streamOf(gateway);
    try {
      if (!this.#streams.has(name)) {
        const config = { name, subjects: [`peers.${encode(gateway)}.>`], ...STREAM };
        const create = () => this.replicas.create((num_replicas) => streams.add({ ...config, num_replicas }));
        this.replicas.note(await orCreate(streams.info(name), create));
        // `withdraw` needs a consumer that is older than the packet.
        if (!this.#isCluster) await orCreate(consumers.info(name, CONSUMER), () => consumers.add(name, this.#reader));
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

/**
 * A gateway must not hear its own question for its name, so the connection has no echo. Async traces would cost a stack
 * trace for each packet.
 */
export function dial({ connection, name }: Pick<Settings, "connection" | "name">): Promise<NatsConnection> {
  const options = { noEcho: true, noAsyncTraces: true, reconnect: false, timeout: 10_000, pingInterval: 20_000 };
  return connect({ ...connection, name, ...options });
}

/** Describes an error. The client's own message for a timeout says nothing about the cause. */
export function describeFault(error: unknown): string {
  if (!(error instanceof TimeoutError)) return messageOf(error ?? "the broker hung up");
  return "the broker did not answer in time; in a cluster, too few of the nodes that hold the stream may be up";
}

async function orCreate<T>(lookUp: Promise<T>, create: () => Promise<T>): Promise<T> {
  try {
    return await lookUp;
  } catch (error) {
    if (!(error instanceof JetStreamApiError && error.status === 404)) throw error;
    return create();
  }
}
