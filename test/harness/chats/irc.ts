/** A real IRC server, ngIRCd, on loopback, with a client for each person. */
import { machine } from "node:os";
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";
import { endProcess, freePort, throwawayFolder, throwawayProcess } from "../throwaway.ts";
import { until } from "../until.ts";
import { optionsOn, type ChatService, type Shown, type Who } from "./service.ts";

const BOT = "bot";

const maskOf = (who: Who): string => `${who}!~${who}@127.0.0.1`;

export class Irc implements ChatService {
  readonly #clients = new Map<Who, { socket: Socket; lines: string[] }>();
  #server?: ChildProcess;
  #port = 0;

  async start(program: string): Promise<this> {
    this.#port = await freePort();
    const folder = throwawayFolder();
    const settings = [
      ...[
        "[Global]",
        "Name = irc.test",
        "Info = Test",
        "Listen = 127.0.0.1",
        `Ports = ${this.#port}`,
        "MotdPhrase = Hi",
      ],
      ...["ServerUID = 65534", "ServerGID = 65534"],
      ...["[Limits]", "MaxConnectionsIP = 0", "MaxPenaltyTime = 0"],
      ...["[Options]", "DNS = no", "Ident = no", "PAM = no", `IncludeDir = ${folder}/none`],
    ];
    writeFileSync(path.join(folder, "settings"), settings.join("\n"));
    const env = { PATH: process.env.PATH, LD_LIBRARY_PATH: path.join(program, `../../lib/${machine()}-linux-gnu`) };
    // The server insists on being this user, which the test's own namespace does not have.
    const asNobody = ["--map-user=65534", "--map-group=65534", program];
    this.#server = throwawayProcess("unshare", [...asNobody, "-n", "-f", "settings"], {
      cwd: folder,
      env,
      stdio: "ignore",
    });
    for (const who of ["owner", "guest"] as const) await until(() => this.#join(who));
    return this;
  }

  options() {
    const server = { host: "127.0.0.1", port: this.#port, tls: false, nick: BOT };
    return optionsOn("irc", maskOf("owner"), { ...server, allowFrom: [maskOf("owner"), maskOf("guest")] });
  }

  async connected(): Promise<void> {
    const { socket, lines } = this.#clients.get("owner")!;
    const before = lines.length;
    const isOn = () => socket.write(`ISON ${BOT}\r\n`) && lines.slice(before).some((line) => / 303 .*:bot/.test(line));
    await until(isOn, { what: "the bot to connect", timeoutMs: 120_000, everyMs: 500 });
  }

  /** An IRC client takes every line that starts with a slash for a command of its own. */
  type(who: Who, line: string): void {
    const [, to = BOT, text = line] = /^\/msg (\S+) (.*)/.exec(line) ?? [];
    if (text === line && line.startsWith("/")) throw new Error(`Unknown command: ${line}`);
    this.#clients.get(who)!.socket.write(`PRIVMSG ${to} :${text}\r\n`);
  }

  /** Each line is a post. */
  shownTo(who: Who): Shown[] {
    const texts = this.#clients.get(who)!.lines.flatMap((line) => /^\S+ PRIVMSG \S+ :(.*)/.exec(line)?.[1] ?? []);
    return texts.map((text) => ({ text, buttons: [], live: text.match(/\p{Cc}|https?:\/\/\S+/gu) ?? [] }));
  }

  press(): void {
    throw new Error("IRC has no buttons");
  }

  async stop(): Promise<void> {
    for (const { socket } of this.#clients.values()) socket.destroy();
    await endProcess(this.#server!);
  }

  async #join(who: Who): Promise<true> {
    const [socket, lines] = [connect(this.#port, "127.0.0.1"), [] as string[]];
    await once(socket, "connect");
    createInterface({ input: socket }).on("line", (line) => {
      lines.push(line);
      if (line.startsWith("PING")) socket.write(`${line.replace("PING", "PONG")}\r\n`);
    });
    socket.write(`NICK ${who}\r\nUSER ${who} 0 * :${who}\r\n`);
    this.#clients.set(who, { socket, lines });
    return until(() => lines.some((line) => line.includes(" 001 ")));
  }
}
