import type { Operation } from "./operation.ts";
import { activity } from "./queries/activity.ts";
import { overview } from "./queries/overview.ts";
import { check, policy } from "./queries/policy.ts";
import { settings } from "./queries/settings.ts";

/** What only the page asks. These are RPC methods, and no commands. */
export const QUERIES: Operation[] = [activity, overview, settings, policy, check];
