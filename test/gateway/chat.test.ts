// These share the gateway of chat/setup.ts, and run in this order.
import "./chat/posts.ts";
import "./chat/approvals.ts";
import "./chat/announce.ts";
import "./chat/confine.ts";
import "./chat/tasks.ts";
import "./chat/names.ts";
import "./chat/commands.ts";
import "./chat/week.ts";
