/** How many copies of each stream a cluster keeps. Only whoever creates a stream sets that. */
import { JetStreamApiError, type JetStreamManager, type StreamInfo } from "@nats-io/jetstream";

const ON_A_CLUSTER = 3;
/** The server's codes for "no suitable peers", "insufficient resources" and "replicas not supported". */
const TOO_FEW_NODES = [10005, 10023, 10074];

export class Replicas {
  readonly wanted: number;
  readonly #manager: JetStreamManager;
  readonly #isDefault: boolean;
  readonly #counts = new Map<string, number>();

  constructor(manager: JetStreamManager, isCluster: boolean, configured?: number) {
    this.#manager = manager;
    this.#isDefault = configured === undefined;
    this.wanted = configured ?? (isCluster ? ON_A_CLUSTER : 1);
  }

  /**
   * The default number of copies is lowered on a cluster with too few nodes. A number from the config is never lowered.
   */
  async create<T>(create: (replicas: number) => Promise<T>): Promise<T> {
    try {
      return await create(this.wanted);
    } catch (error) {
      const hasTooFew = error instanceof JetStreamApiError && TOO_FEW_NODES.includes(error.code);
      if (hasTooFew && this.#isDefault && this.wanted > 1) return create(1);
      throw error;
    }
  }

  note({ config }: StreamInfo): void {
    this.#counts.set(config.name, config.num_replicas);
  }

  /** The streams in use that have fewer copies than they should. An operator may have raised them, so it asks again. */
  async lacking(): Promise<[stream: string, copies: number][]> {
    const lacking = (): [string, number][] => [...this.#counts].filter(([, copies]) => copies < this.wanted);
    await Promise.allSettled(lacking().map(async ([name]) => this.note(await this.#manager.streams.info(name))));
    return lacking();
  }
}
