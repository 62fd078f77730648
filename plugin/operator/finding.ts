/** One line of `status`: how a part of the plugin is doing and, if it is not well, what to do about it. */
export interface Finding {
  part: string;
  level: "ok" | "warning" | "error";
  text: string;
  fix?: string;
}
