/** The browser's entry: a page in the gateway's Control UI, and its place in the sidebar. */
import type { ControlUiPlugin } from "openclaw/plugin-sdk/control-ui";
import { mountPage } from "./page.ts";

export default {
  id: "peers",
  activate({ ui }) {
    ui.registerPage({ id: "peers", label: "Peers", mount: mountPage });
    ui.registerNavigation({ id: "peers", label: "Peers", page: { id: "peers" }, icon: "mail" });
  },
} satisfies ControlUiPlugin;
