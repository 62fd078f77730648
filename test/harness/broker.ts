/** A throwaway real `nats-server` on loopback, and keys and configs for the gateways that meet there. */
import type { ChildProcess } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { jetstreamManager, type JetStreamManager } from "@nats-io/jetstream";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import { streamOf } from "../../plugin/remote/broker.ts";
import { BUCKET } from "../../plugin/remote/bucket.ts";
import { createKeyFile, publicKeyText } from "../../plugin/remote/keys.ts";
import { natsServer } from "./programs.ts";
import { endProcess, freePort, throwawayFolder, throwawayProcess } from "./throwaway.ts";
import type { Json } from "./tool-surface.ts";
import { until } from "./until.ts";

const program = natsServer();
const JETSTREAM = 'jetstream { store_dir: "store" }';

/** For a test's options. */
export const { skip } = program;

/** `config` is the text of a config file. Its address and port are overridden. */
export async function startBroker(config = "", env: Record<string, string> = {}): Promise<TestBroker> {
  if (skip) throw new Error(skip);
  const broker = new TestBroker(await freePort(), env);
  writeFileSync(
    path.join(broker.folder, "nats.conf"),
    config.includes("jetstream") ? config : `${JETSTREAM}\n${config}`,
  );
  await broker.start();
  return broker;
}

/** Resolves once the nodes have a leader that knows them all. */
export async function startCluster(size = 3): Promise<TestBroker[]> {
  const ports = await Array.fromAsync({ length: size }, freePort);
  const routes = ports.map((port) => `"nats://127.0.0.1:${port}"`).join();
  const nodes = await Array.fromAsync(ports, (port, n) =>
    startBroker(`server_name: node-${n}\ncluster { name: test, listen: "127.0.0.1:${port}", routes: [${routes}] }`),
  );
  await untilWhole(nodes);
  return nodes;
}

/** Waits until a stream can have a copy on every node, and every copy of every stream is up to date. */
export async function untilWhole(nodes: TestBroker[]): Promise<void> {
  const isWhole = async ({ streams }: JetStreamManager) => {
    await streams.add({ name: "probe", num_replicas: nodes.length });
    const clusters = (await Array.fromAsync(streams.list())).map(({ cluster }) => cluster!);
    return clusters.every(({ leader, replicas = [] }) => leader && replicas.every(({ current }) => current));
  };
  await until(() => nodes[0]!.use(isWhole), { what: "the cluster to be whole", everyMs: 200 });
}

export class TestBroker {
  readonly folder = throwawayFolder();
  readonly port: number;
  readonly url: string;
  /** All that it has logged. With `trace: true` in its config, that is every byte that its clients sent. */
  log = "";
  readonly #env: Record<string, string>;
  #process?: ChildProcess;

  constructor(port: number, env: Record<string, string>) {
    this.port = port;
    this.url = `nats://127.0.0.1:${port}`;
    this.#env = env;
  }

  async start(): Promise<void> {
    const args = ["-c", "nats.conf", "-a", "127.0.0.1", "-p", String(this.port)];
    const env = { HOME: this.folder, ...this.#env };
    this.#process = throwawayProcess(program.path, args, {
      cwd: this.folder,
      env,
      stdio: ["ignore", "ignore", "pipe"],
    });
    let log = "";
    this.#process.stderr!.on("data", (chunk) => ((log += chunk), (this.log += chunk)));
    await until(() => log.includes("Server is ready") || this.#process!.exitCode !== null, { everyMs: 10 });
    if (this.#process.exitCode !== null) throw new Error(`nats-server did not start:\n${log}`);
  }

  /** With `wipe`, all that it stored is lost too. */
  async kill({ wipe = false } = {}): Promise<void> {
    await endProcess(this.#process!, "SIGKILL");
    if (wipe) rmSync(path.join(this.folder, "store"), { recursive: true });
  }

  /** Runs work as a plain client of the broker. */
  async use<T>(work: (manager: JetStreamManager, connection: NatsConnection) => Promise<T>): Promise<T> {
    const connection = await connect({ servers: this.url, reconnect: false });
    try {
      return await work(await jetstreamManager(connection), connection);
    } finally {
      await connection.close();
    }
  }

  /** The bytes of every file in its store, as text. */
  stored(): string {
    const entries = readdirSync(path.join(this.folder, "store"), { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile());
    return files.map(({ parentPath, name }) => readFileSync(path.join(parentPath, name), "latin1")).join("\n");
  }

  /** Puts packets into a gateway's stream, and resolves when the gateway has dealt with them all. */
  async inject(gateway: string, packets: Buffer[]): Promise<void> {
    await this.use(async (manager) => {
      await manager.streams.update(streamOf(gateway), { max_msg_size: -1 });
      for (const packet of packets) await manager.jetstream().publish(`peers.${gateway}.test`, packet);
    });
    await until(async () => (await this.waitingFor(gateway)).length === 0);
  }

  /** What the directory holds under a key. */
  async entry(key: string): Promise<Buffer | undefined> {
    const last_by_subj = `$KV.${BUCKET}.${key}`;
    const stored = await this.use(({ streams }) => streams.getMessage(`KV_${BUCKET}`, { last_by_subj }));
    return stored?.data.length ? Buffer.from(stored.data) : undefined;
  }

  async putEntry(key: string, packet: Buffer): Promise<void> {
    await this.use((manager) => manager.jetstream().publish(`$KV.${BUCKET}.${key}`, packet));
  }

  /** The packets that wait in a gateway's stream. */
  waitingFor(gateway: string): Promise<Buffer[]> {
    return this.use(async ({ streams }) => {
      const { state } = await streams.info(streamOf(gateway));
      const packets = [];
      for (let seq = state.first_seq; state.messages > 0 && seq <= state.last_seq; seq++) {
        const stored = await streams.getMessage(streamOf(gateway), { seq });
        if (stored) packets.push(Buffer.from(stored.data));
      }
      return packets;
    });
  }
}

export function newKey(): { keyFile: string; publicKey: string } {
  const keyFile = path.join(throwawayFolder(), "key.pem");
  return { keyFile, publicKey: publicKeyText(createKeyFile(keyFile)) };
}

/** A `remote` config for each name, in which all know each other and publish every session. */
export function remoteConfigs(broker: TestBroker, names: string[]): Record<string, Json> {
  const keys = names.map((name) => ({ name, ...newKey() }));
  const gateways = () => Object.fromEntries(keys.map(({ name, publicKey }) => [name, { publicKey }]));
  return Object.fromEntries(
    keys.map(({ name, keyFile }) => [
      name,
      { name, servers: [broker.url], keyFile, publish: [{}], gateways: gateways() },
    ]),
  );
}
