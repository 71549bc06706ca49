// Buttons that follow a finding's suggestions, by working the page's own controls.

import type { Finding, InputShape, Report, Suggestion } from "../../js/src/report.js";
import { shapeText } from "../viewer/dom.js";
import type { ConvertPanel } from "./convert_panel.js";
import { button } from "./elements.js";
import type { FixPanel } from "./fix_panel.js";
import { formatNamed } from "./formats.js";
import type { Settings } from "./settings.js";

export interface Controls {
  /** The report on the model as it declares itself. */
  model: Report;
  settings: Settings;
  fix: FixPanel;
  convert: ConvertPanel;
}

type Offer = [label: string, follow: () => void];

const LAYER_EDITS = new Set(["change-setting", "insert-layer", "resize-output"]);

function offerShape({ input, shape }: InputShape, { model, settings }: Controls): Offer | undefined {
  if (!shape || !model.inputs.some(({ name }) => name === input)) return undefined;
  return [`Use ${shapeText(shape)}`, settings.enterShapes.bind(settings, [{ input, shape }])];
}

/** Undefined if the page has no control for it, and then the help's words have to do. */
function offerFor({ actions }: Suggestion, controls: Controls): Offer | undefined {
  const { model, settings, fix, convert } = controls;
  const [first] = actions;
  const changesLayers = actions.some(({ type }) => LAYER_EDITS.has(type));
  if (changesLayers || first.type === "use-loss") {
    // A graph has no layers to edit, and no place to keep a loss.
    if (!formatNamed(model.format)?.holdsLayers) return undefined;
    return ["Apply to a copy", fix.press.bind(fix, changesLayers)];
  }
  if (first.type === "fix") {
    const follow = () => {
      if (first.shapes.length > 0) settings.enterShapes(first.shapes);
      fix.press(false);
    };
    return ["Apply to a copy", follow];
  }
  if (first.type === "convert" && convert.offers(first.format)) {
    const title = formatNamed(first.format)?.title ?? first.format;
    return [`Write as ${title}`, convert.press.bind(convert, first.format)];
  }
  if (first.type === "give-shape" || (first.type === "reshape-data" && first.method === "resize")) {
    return offerShape({ input: first.input ?? "", shape: first.shape }, controls);
  }
  return undefined;
}

export function suggestionButtons(finding: Finding, controls: Controls): HTMLElement[] {
  return finding.suggestions.flatMap((suggestion) => {
    const offer = offerFor(suggestion, controls);
    return offer ? [button("", ...offer)] : [];
  });
}
