import { html } from "lit-html";

const TERMS = {
  Task: "All the work that one request causes, across sessions.",
  Held: "The message waits for a person. Its receiver has seen none of it.",
  Confined:
    "The session that reads the message asks a person before it uses a power. That is its receiver, or a side session in its place.",
  Class:
    "A bypassing session runs commands without asking, and a prompting one asks first. Where no rule or setting decides, mail between the two classes is held.",
  Power: "Something that a session can do: commands, admin, write, read, web or send.",
  Mark: "It says what a session has read, such as untrusted for web pages, and it travels with the session's messages.",
  "Always allow": "One sender's messages to one receiver are no longer held for their classes. Rules still apply.",
  Layer: "One source of policy. The order is managed, session and gateway. A project or local file can only tighten.",
  Observing: "The rule or layer decides nothing, and the log says what it would have done.",
  Replay: "The logged messages are judged again under a draft. Nothing is changed or sent.",
};

export const terms = html`<details>
  <summary>What the terms mean</summary>
  <dl>
    ${Object.entries(TERMS).map(
      ([term, meaning]) =>
        html`<dt>${term}</dt>
          <dd>${meaning}</dd>`,
    )}
  </dl>
</details>`;
