import type { Operation } from "./operation.ts";
import { activity } from "./queries/activity.ts";
import { outcomes } from "./queries/outcomes.ts";
import { overview } from "./queries/overview.ts";
import { check, policy } from "./queries/policy.ts";
import { settings } from "./queries/settings.ts";

/** The operations that only the page uses. They are RPC methods, and are not offered as commands. */
export const QUERIES: Operation[] = [activity, outcomes, overview, settings, policy, check];
