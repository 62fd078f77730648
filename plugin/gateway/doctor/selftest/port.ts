/** What the self-test needs of a gateway, and what it finds there. */

export const SEND_TOOLS = ["peers_send", "sessions_send"] as const;
export type SendTool = (typeof SEND_TOOLS)[number];

export type Request = <Result>(method: string, params: object) => Promise<Result>;

export interface GatewayPort {
  request: Request;
  /** A session's tools, for calls that pass the gateway's tool policy and hooks, as its model's calls do. */
  toolsOf(sessionKey: string): SessionTools;
}

export interface SessionTools {
  /** Gives the text that a model would read, whether the call ran or was blocked, or nothing if there is no such tool. */
  call(tool: SendTool, args: object): Promise<string | undefined>;
  close(): Promise<void>;
}

export interface Check {
  name: "status" | "classes" | SendTool | "store" | "run" | "cleanup";
  /** `skipped` means that this gateway's own settings leave nothing to prove. */
  result: "passed" | "skipped" | "failed";
  text: string;
  /** The agent whose throwaway sessions were used. */
  agent?: string;
}
