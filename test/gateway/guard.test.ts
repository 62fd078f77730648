// These share the gateway of guard/setup.ts, and run in this order.
import "./guard/policy.ts";
import "./guard/side-doors.ts";
import "./guard/answers.ts";
import "./guard/floods.ts";
import "./guard/marks.ts";
import "./guard/confine.ts";
import "./guard/in-place.ts";
import "./guard/files.ts";
import "./guard/flow.ts";
import "./guard/loading.ts";
