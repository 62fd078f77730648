import type { Courier } from "../delivery/courier.ts";
import type { SendPorts } from "../send/ports.ts";
import type { Sender } from "../send/sender.ts";

export type Ports = SendPorts & { courier: Courier; sender: Sender };
