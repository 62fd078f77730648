// Generated from schemas/gateway-config.schema.json by "npm run build". Do not edit.

/**
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "names".
 */
export type Names = string[];
/**
 * A provider has the same keys as each of its models.
 *
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "provider".
 */
export type Provider = ProviderModel & {
  models?: ProviderModel[];
};

/**
 * The parts of a gateway's config that say what a session may do and whom it can reach. The gateway checks the rest.
 */
export interface GatewayConfig {
  agents?: {
    defaults?: Agent;
    entries?: {
      [k: string]: Agent;
    };
    list?: (Agent & {
      id: string;
    })[];
  };
  tools?: Tools;
  models?: {
    mode?: string;
    providers?: {
      [k: string]: Provider;
    };
  };
  mcp?: {
    servers?: {
      [k: string]: unknown;
    };
  };
  channels?: {
    [k: string]: unknown;
  };
  hooks?: {
    enabled?: boolean;
  };
  plugins?: {
    enabled?: boolean;
    allow?: Names;
    deny?: Names;
    entries?: {
      codex?: {
        config?: {
          appServer?: {
            transport?: string;
            mode?: string;
            approvalPolicy?: unknown;
            sandbox?: string;
          };
        };
      };
      peers?: {
        enabled?: boolean;
        hooks?: {
          allowConversationAccess?: boolean;
        };
        config?: {
          policy?: unknown;
          remote?: Remote;
        };
      };
    };
  };
}
/**
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "agent".
 */
export interface Agent {
  description?: string;
  workspace?: string;
  tools?: Tools;
  sandbox?: {
    mode?: "off" | "non-main" | "all";
    sessionToolsVisibility?: string;
  };
  subagents?: {
    allowAgents?: Names;
    maxSpawnDepth?: number;
  };
  runtime?: {
    type?: string;
  };
  model?:
    | string
    | {
        primary?: string;
        fallbacks?: Names;
      };
  models?: {
    [k: string]: {
      alias?: string;
      codeMode?: boolean | string;
      agentRuntime?: {
        id?: string;
      };
    };
  };
  params?: {
    [k: string]: unknown;
  };
}
/**
 * An agent's tools or the shared ones. The lists within them have some of the same keys.
 *
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "tools".
 */
export interface Tools {
  profile?: string;
  allow?: Names;
  alsoAllow?: Names;
  deny?: Names;
  exec?: Exec;
  elevated?: {
    enabled?: boolean;
    allowFrom?: {
      [k: string]: unknown[] | undefined;
    };
  };
  sandbox?: {
    tools?: ToolList;
  };
  subagents?: {
    tools?: ToolList;
  };
  byProvider?: {
    [k: string]: ToolList;
  };
  gatewayPolicy?: ToolList;
  codeMode?:
    | (boolean | string)
    | {
        enabled?: boolean | string;
        executor?: string;
      };
  web?: {
    search?: {
      enabled?: boolean;
      provider?: string;
      openaiCodex?: {
        enabled?: boolean;
      };
    };
  };
  sessions?: {
    visibility?: "self" | "tree" | "agent" | "all";
  };
  agentToAgent?: {
    enabled?: boolean;
    allow?: Names;
    send?: Names;
  };
}
/**
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "exec".
 */
export interface Exec {
  mode?: "deny" | "allowlist" | "ask" | "auto" | "full";
  security?: "deny" | "allowlist" | "full";
  ask?: "off" | "on-miss" | "always";
  host?: string;
}
/**
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "toolList".
 */
export interface ToolList {
  profile?: string;
  allow?: Names;
  alsoAllow?: Names;
  deny?: Names;
  exec?: Exec;
}
/**
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "providerModel".
 */
export interface ProviderModel {
  id?: string;
  api?: string;
  baseUrl?: string;
  agentRuntime?: {
    id?: string;
  };
  compat?: {
    codeMode?: string;
  };
}
/**
 * This interface was referenced by `GatewayConfig`'s JSON-Schema
 * via the `definition` "remote".
 */
export interface Remote {
  publish?: {
    [k: string]: string | Names;
  }[];
  gateways?: {
    [k: string]: {
      trustClass?: boolean;
    };
  };
}
