import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface Read {
  kind: "entry" | "list" | "transcript" | "approvals";
  agentId?: string;
  sessionKey?: string;
}

/** Sees each asynchronous read that has its answer, and can keep that answer from the plugin. `url` is for `readsUrl`. */
export class HeldReads {
  /** The read resolves when this does. */
  onRead?: (read: Read) => unknown;
  readonly #server = createServer(async (request, response) => {
    const read = (await json(request)) as Read;
    await this.onRead?.(read);
    response.end();
  });

  static async start(): Promise<HeldReads> {
    const reads = new HeldReads();
    await once(reads.#server.listen(0, "127.0.0.1").unref(), "listening");
    return reads;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }
}
