/**
 * Calls a session's tools without a model, by two routes that the gateway gives an admin. `tools.invoke` serves the
 * plugin's tools but not `sessions_send`. The grant behind `openclaw attach` serves that, over MCP on loopback, but
 * leaves out plugin tools wherever a tool profile is set.
 */
import type { Request, SessionTools } from "./port.ts";

const GRANT_MS = 300_000;
const CALL_MS = 60_000;

interface Grant {
  token: string;
  mcpConfig: { mcpServers: { openclaw: { url: string } } };
}

interface ToolResult {
  content: { text?: string }[];
}

export function sessionTools(request: Request, sessionKey: string): SessionTools {
  let grant: Grant | undefined;
  return {
    async call(name, args) {
      if (name === "peers_send") return invoke(request, { name, args, sessionKey });
      grant ??= await request<Grant>("attach.grant", { sessionKey, ttlMs: GRANT_MS });
      const { tools } = await mcp<{ tools: { name: string }[] }>(grant, "tools/list", {});
      if (!tools.some((tool) => tool.name === name)) return undefined;
      return textOf(await mcp<ToolResult>(grant, "tools/call", { name, arguments: args }));
    },
    async close() {
      if (grant) await request("attach.revoke", { token: grant.token });
    },
  };
}

async function invoke(request: Request, call: object): Promise<string | undefined> {
  type Answer = { output: ToolResult; error?: { code: string; message: string } };
  const { output, error } = await request<Answer>("tools.invoke", call);
  if (!error) return textOf(output);
  return error.code === "not_found" ? undefined : error.message;
}

async function mcp<Result>({ token, mcpConfig }: Grant, method: string, params: object): Promise<Result> {
  const response = await fetch(mcpConfig.mcpServers.openclaw.url, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json", accept: "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    signal: AbortSignal.timeout(CALL_MS),
  });
  if (!response.ok) throw new Error(`the gateway answered ${method} with HTTP ${response.status}`);
  const { result, error } = (await response.json()) as { result: Result; error?: { message: string } };
  if (error) throw new Error(`the gateway refused ${method}: ${error.message}`);
  return result;
}

function textOf({ content }: ToolResult): string {
  return content[0]?.text ?? "";
}
