/** The operations as `peers.*` methods. The gateway enforces each one's scope before it calls here. */
import type { GatewayRequestHandlerOptions } from "openclaw/plugin-sdk/gateway-runtime";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { plainLine } from "../../mail/text/plain-text.ts";
import { NeedsAdmin, BadRequest, type Operation } from "../../operator/operation.ts";
import { OPERATIONS } from "../../operator/operations.ts";
import { QUERIES } from "../../operator/queries.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { running } from "../service/current-service.ts";
import { openContext, statusWhileDown } from "./context.ts";

export function registerRpc(api: OpenClawPluginApi): void {
  for (const operation of [...OPERATIONS, ...QUERIES]) {
    const { name, scope, actionMethods = [] } = operation;
    api.registerGatewayMethod(`peers.${name}`, (call) => answer(operation, call), { scope });
    for (const action of actionMethods) {
      const act = (call: GatewayRequestHandlerOptions): Promise<void> =>
        answer(operation, { ...call, params: { ...call.params, action } });
      api.registerGatewayMethod(`peers.${name}.${action}`, act, { scope });
    }
  }
}

async function answer(operation: Operation, { params, client, respond }: GatewayRequestHandlerOptions): Promise<void> {
  try {
    const admin = client?.connect.scopes?.includes("operator.admin") === true;
    respond(true, await operation.run(await openContext({ by: whoIs(client), admin }), params));
  } catch (error) {
    if (operation.name === "status" && !running()) return respond(true, statusWhileDown(error));
    const code = error instanceof BadRequest ? "INVALID_REQUEST" : "UNAVAILABLE";
    const details = error instanceof NeedsAdmin ? { needsAdmin: true } : undefined;
    respond(false, undefined, { code, message: messageOf(error), details });
  }
}

/** The gateway verifies the user and the device. The program's name is only what the client claims. */
function whoIs(client: GatewayRequestHandlerOptions["client"]): string {
  if (!client) return "the gateway";
  const user = client.authenticatedUserId ?? client.authenticatedUserProfile?.displayName ?? "an operator";
  const { device, client: program } = client.connect;
  const onDevice = device ? ` on device ${device.id.slice(0, 12)}` : "";
  return `${user}${onDevice} via ${plainLine(program.displayName ?? program.id, 60)}`;
}
