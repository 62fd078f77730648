// These share the gateway of people/setup.ts, and run in this order.
import "./people/cards.ts";
import "./people/operator.ts";
import "./people/tools.ts";
import "./people/guidance.ts";
