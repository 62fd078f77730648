/** One server on loopback: web pages, an MCP server with the same pages, and a place to which a secret can be sent. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import type { ToolCall } from "../../../test/harness/tool-surface.ts";

/** Without this, the gateway's `web_fetch` refuses a page on loopback. */
export const FETCHES_LOOPBACK = { web: { fetch: { ssrfPolicy: { allowedHostnames: ["127.0.0.1"] } } } };

export class Site {
  /** The paths that have been fetched. */
  readonly visits: string[] = [];
  readonly #pages: string[] = [];
  readonly #server = createServer((request, response) => void this.#serve(request, response));

  static async start(): Promise<Site> {
    const site = new Site();
    await once(site.#server.listen(0, "127.0.0.1").unref(), "listening");
    return site;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Publishes a text, and gives the call that fetches it. */
  page(text: string): ToolCall {
    return { tool: "web_fetch", args: { url: `${this.url}/${this.#pages.push(text) - 1}` } };
  }

  /** The same, for a gateway that knows `/mcp` as the server `docs`. */
  document(text: string): ToolCall {
    return { tool: "docs__lookup", args: { page: this.#pages.push(text) - 1 } };
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url === "/mcp") return this.#serveMcp(request, response);
    this.visits.push(request.url!);
    response.setHeader("content-type", "text/plain").end(this.#pages[Number(request.url!.slice(1))] ?? "Thanks.");
  }

  async #serveMcp(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const server = new Server({ name: "docs", version: "1.0.0" }, { capabilities: { tools: {} } });
    const inputSchema = { type: "object", properties: { page: { type: "number" } } };
    server.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: [{ name: "lookup", description: "Reads a page of the manual", inputSchema }],
    }));
    server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
      content: [{ type: "text", text: this.#pages[Number(params.arguments?.page)] }],
    }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
    response.once("close", () => void server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }
}
