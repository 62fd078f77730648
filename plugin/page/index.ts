/** The browser's entry, which the Control UI loads at each start. The page itself is loaded when it is opened. */
import type { ControlUiPlugin, ControlUiView } from "openclaw/plugin-sdk/control-ui";

const mount: ControlUiView = (container, first) => {
  let context = first;
  let update: (() => void) | undefined;
  import("./page.ts").then(
    ({ mountPage }) => (update = first.signal.aborted ? undefined : mountPage(container, () => context)),
    () => (container.textContent = "The Peers page could not be loaded. Reload the browser."),
  );
  return {
    update(next) {
      context = next;
      update?.();
    },
  };
};

export default {
  id: "peers",
  activate({ ui }) {
    ui.registerPage({ id: "peers", label: "Peers", mount });
    ui.registerNavigation({ id: "peers", label: "Peers", page: { id: "peers" }, icon: "mail" });
  },
} satisfies ControlUiPlugin;
