/** The draft's editor. It is loaded only with the Policy view. */
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { syntaxHighlighting } from "@codemirror/language";
import { linter, type Diagnostic } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export interface Problem {
  line?: number;
  column?: number;
  severity: "error" | "warning";
  message: string;
}

/** `check` is called at the start, and after each pause in typing. */
export function createEditor(
  doc: string,
  changed: () => void,
  check: (text: string) => Promise<Problem[]>,
): EditorView {
  async function lint({ state }: EditorView): Promise<Diagnostic[]> {
    return (await check(state.doc.toString())).map(({ line = 1, column = 1, severity, message }) => {
      const { from, to } = state.doc.line(Math.min(line, state.doc.lines));
      return { from: Math.min(from + column - 1, to), to, severity, message };
    });
  }
  return new EditorView({
    doc,
    extensions: [
      lineNumbers(),
      history(),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      yaml(),
      syntaxHighlighting(classHighlighter),
      linter(lint, { delay: 400 }),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Draft", tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged }) => docChanged && changed()),
    ],
  });
}
