// The page once it has a model: the settings, the viewer and the three panels, kept in step.

import type { Finding } from "../../js/src/report.js";
import { TaskQueue } from "../../js/src/task_queue.js";
import { layOut } from "../layout.js";
import { fill, html, printable } from "../viewer/dom.js";
import { Viewer } from "../viewer/viewer.js";
import { ConvertPanel } from "./convert_panel.js";
import { byId } from "./elements.js";
import { FixPanel } from "./fix_panel.js";
import { formatNamed } from "./formats.js";
import { layOutInWorker } from "./layout_client.js";
import type { OpenModel, Criteria } from "./model.js";
import type { Subject } from "./panel.js";
import { RunPanel } from "./run_panel.js";
import { Settings } from "./settings.js";
import { suggestionButtons } from "./suggestions.js";
import { Task } from "./task.js";

/** What an example fills the forms with. */
export interface Preset extends Partial<Criteria> {
  calibration?: File[];
  mayChangeLayers?: boolean;
  sample?: File[];
  classes?: string[];
}

export class Workbench implements Subject {
  readonly runPanel = new RunPanel(this);
  readonly #convertPanel = new ConvertPanel(this);
  readonly #fixPanel = new FixPanel(this, this.#showRepaired.bind(this));
  readonly #settings = new Settings(this.#check.bind(this));
  readonly #checking = new Task(byId("checking", "div"));
  readonly #checks = new TaskQueue();
  readonly #viewer = new Viewer(
    { report: byId("report", "div"), graph: byId("graph", "section") },
    { quick: layOut, better: layOutInWorker },
    this.buttonsFor.bind(this),
  );
  #original: OpenModel | undefined;
  #repaired: OpenModel | undefined;
  #drawn: OpenModel | undefined;
  #lastCheck = 0;

  get model(): OpenModel {
    return (this.#repaired ?? this.#original) as OpenModel;
  }

  get criteria(): Criteria {
    return this.#settings.criteria;
  }

  buttonsFor(finding: Finding): HTMLElement[] {
    return suggestionButtons(finding, {
      model: this.model.declared,
      settings: this.#settings,
      fix: this.#fixPanel,
      convert: this.#convertPanel,
    });
  }

  open(model: OpenModel, preset: Preset): void {
    for (const old of [this.#original, this.#repaired]) old?.close();
    [this.#original, this.#repaired] = [model, undefined];
    this.#viewer.clear();
    this.#settings.reset(preset);
    this.#fixPanel.reset(preset.calibration, preset.mayChangeLayers);
    this.runPanel.reset(preset.sample, preset.classes);
    this.#convertPanel.reset();
    this.#introduce();
  }

  #showRepaired(repaired: OpenModel | undefined): void {
    if (repaired === this.#repaired) return;
    this.#repaired?.close();
    this.#repaired = repaired;
    this.#introduce();
  }

  #introduce(): void {
    const { name, declared } = this.model;
    const format = html("span", {}, formatNamed(declared.format)?.title);
    fill(byId("model-name", "p"), html("b", {}, name), format);
    document.title = `${printable(name)} · Trueshape`;
    this.#settings.showInputs(declared.inputs);
    this.#check();
  }

  #check(): void {
    this.runPanel.clear();
    this.#convertPanel.clear();
    const { model, criteria } = this;
    const check = ++this.#lastCheck;
    // Of the checks that wait behind a slow one, only the last is worth making.
    const work = this.#checks.take(async () => check === this.#lastCheck && model.draw(criteria));
    void this.#checking.start("Checking…", work, (drawing) => {
      if (drawing) this.#viewer.show(drawing.report, drawing.layers, model !== this.#drawn);
      this.#drawn = model;
      return [];
    });
  }
}
