/** A throwaway real `nats-server` on loopback, and keys and configs for the gateways that meet there. */
import type { ChildProcess } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { jetstreamManager, type JetStreamManager } from "@nats-io/jetstream";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import { streamOf } from "../../plugin/remote/broker.ts";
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

export class TestBroker {
  readonly folder = throwawayFolder();
  readonly port: number;
  readonly url: string;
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
    this.#process.stderr!.on("data", (chunk) => (log += chunk));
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
