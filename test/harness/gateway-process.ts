import type { ChildProcess, StdioOptions } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { Client, type ClientOptions } from "./client.ts";
import { replaceFile, type Home } from "./gateway-home.ts";
import { endProcess, throwawayProcess } from "./throwaway.ts";
import type { Json } from "./tool-surface.ts";
import { until } from "./until.ts";

/** A real gateway as its operator handles it: start and stop, connections, config, the CLI and the log. */
export class GatewayProcess {
  readonly home: Home;
  #child?: ChildProcess;
  #client?: Client;

  constructor(home: Home) {
    this.home = home;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** The default connection: every scope, and no approval cards. A restart replaces it. */
  get client(): Client {
    if (!this.#client) throw new Error("The gateway is not running");
    return this.#client;
  }

  /** Starts the gateway on the same state and port as before, after stopping it if it runs. */
  async restart(): Promise<void> {
    await this.#end("SIGTERM");
    const log = openSync(this.home.logFile, "a");
    const child = (this.#child = this.#run(["gateway", "run"], ["ignore", log, log]));
    closeSync(log);
    const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
    const outcome = await until(async () => hasEnded() || this.connect(), { timeoutMs: 180_000, everyMs: 200 }).catch(
      (error: Error) => error,
    );
    if (outcome instanceof Client) return void (this.#client = outcome);
    await this.kill();
    throw this.failure(`The gateway did not start. ${outcome instanceof Error ? outcome.message : "It exited."}`);
  }

  /** Restarts the gateway with its clock this far ahead of the machine's. */
  async restartLater(aheadMs: number): Promise<void> {
    this.home.env.NODE_OPTIONS = `--import=${new URL(`later-clock.ts?ms=${aheadMs}`, import.meta.url).href}`;
    await this.restart();
  }

  /** Ends the gateway with SIGKILL, as a crash would. */
  kill(): Promise<void> {
    return this.#end("SIGKILL");
  }

  stop(): Promise<void> {
    return this.#end("SIGTERM");
  }

  connect(options: ClientOptions = {}): Promise<Client> {
    return Client.connect(`ws://127.0.0.1:${this.home.port}`, this.home.auth, options);
  }

  rpc(method: string, params?: object): Promise<Json> {
    return this.client.rpc(method, params);
  }

  /** Replaces the policy file that the plugin's config points to. The plugin has to notice by itself. */
  setPolicy(policy: object | string): void {
    replaceFile(this.home.policyFile, policy);
  }

  /** Applies a merge patch to the gateway's config. A list may only shrink if its path is in `replacePaths`. */
  async patchConfig(patch: object, replacePaths?: string[]): Promise<Json> {
    const { hash } = await this.rpc("config.get");
    return this.rpc("config.patch", { raw: JSON.stringify(patch), baseHash: hash, replacePaths });
  }

  /** Runs `openclaw ...args` in this gateway's HOME. */
  async cli(...args: string[]): Promise<{ code: number | null; stdout: string; stderr: string }> {
    const child = this.#run(args, ["ignore", "pipe", "pipe"]);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout!), text(child.stderr!), once(child, "exit")]);
    return { code, stdout, stderr };
  }

  log(): string {
    return readFileSync(this.home.logFile, "utf8");
  }

  /** An error that ends with the last lines of the gateway's log. */
  failure(message: string): Error {
    return new Error(`${message}\n--- the gateway's log ends:\n${this.log().slice(-3000)}`);
  }

  #run(args: string[], stdio: StdioOptions): ChildProcess {
    const { program, env, dir } = this.home;
    return throwawayProcess(process.execPath, [program, ...args], { env, cwd: dir, stdio });
  }

  async #end(signal: NodeJS.Signals): Promise<void> {
    if (this.#child) await endProcess(this.#child, signal);
    this.#client = undefined;
  }
}
