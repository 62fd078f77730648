/** Says why the test was not offered a tool. A tool that agents do have must not be reported as switched off. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { Pair } from "./pair.ts";
import type { Request, SendTool } from "./port.ts";
import type { Attempt } from "./sends.ts";

interface Effective {
  groups: { tools: { id: string }[] }[];
}

export async function explainAbsence(request: Request, { agent, from }: Pair, tool: SendTool): Promise<Attempt> {
  const { agents, gateway } = (await request<{ config: OpenClawConfig }>("config.get", {})).config;
  const sandbox = agents?.entries?.[agent]?.sandbox?.mode ?? agents?.defaults?.sandbox?.mode ?? "off";
  // `tools.effective` lists the plugin tools that a sandbox hides too.
  const { groups } = await request<Effective>("tools.effective", { sessionKey: from });
  const isListed = sandbox === "off" && groups.some(({ tools }) => tools.some(({ id }) => id === tool));
  if (isListed || gateway?.tools?.deny?.includes(tool)) {
    const text = "the gateway hides the tool from this test, though agents may have it. Check gateway.tools.deny";
    return { result: "failed", text, receipts: [] };
  }
  const consequence = tool === "sessions_send" ? ", so the guard on the gateway's own tools was not tried" : "";
  return { result: "skipped", text: `a new session is not given this tool${consequence}`, receipts: [] };
}
