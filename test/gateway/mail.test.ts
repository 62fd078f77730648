// These share the gateway of mail/setup.ts, and run in this order.
import "./mail/durability.ts";
import "./mail/messaging.ts";
import "./mail/receipts.ts";
