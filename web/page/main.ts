// The page's entry point: getting a model, and going between the welcome and the bench.

import { ready } from "../../js/src/backend.js";
import { fill, html } from "../viewer/dom.js";
import { Workbench, type Preset } from "./workbench.js";
import { acceptDrops, chooseFiles } from "./choosing.js";
import { byId } from "./elements.js";
import { EXAMPLES, type Example, fetchExample } from "./examples.js";
import { OpenModel, nameOf } from "./model.js";
import { isImage } from "./running.js";
import { Task } from "./task.js";
import { offerThemes } from "./theme.js";

// The address of the user's own model, so that Back leads to the welcome.
const OWN = "#model";

const bench = new Workbench();
const opening = new Task(byId("opening", "div"));
const heading = byId("model-name", "p");
const welcome = byId("welcome", "main");

function showWorkbench(isShown: boolean): void {
  welcome.hidden = isShown;
  byId("bench", "main").hidden = byId("another", "a").hidden = !isShown;
  if (isShown) return;
  fill(heading);
  document.title = "Trueshape";
}

function open(work: Promise<{ model: OpenModel; preset: Preset }>): void {
  showWorkbench(false);
  void opening.start("Reading the model…", work, ({ model, preset }) => {
    showWorkbench(true);
    bench.open(model, preset);
    heading.focus();
    return [];
  });
}

async function readOwn(arriving: File[] | Promise<File[]>) {
  const files = await arriving;
  if (files.length === 0) throw new Error("There are no files in that folder.");
  if (location.hash !== OWN) history.pushState(null, "", OWN);
  return { model: await OpenModel.open(nameOf(files), files), preset: {} };
}

async function readExample(example: Example) {
  const { files, preset } = await fetchExample(example);
  return { model: await OpenModel.open(example.id, files), preset };
}

function followAddress(): void {
  const example = EXAMPLES.find(({ id }) => location.hash === `#${id}`);
  opening.clear();
  if (example) open(readExample(example));
  else showWorkbench(false);
}

// Data that is dropped on an open model is for running it.
async function takeDrop(arriving: Promise<File[]>): Promise<void> {
  const isData = (file: File) => isImage(file) || /\.(np[yz]|csv)$/i.test(file.name);
  const files = welcome.hidden ? await arriving.catch(() => []) : [];
  if (files.length > 0 && files.every(isData)) bench.runPanel.runOn(files);
  else open(readOwn(arriving));
}

function exampleItem({ id, clue, title, story }: Example): HTMLElement {
  const parts = [html("code", {}, clue), html("b", {}, title), html("span", {}, story)];
  const link = html("a", { href: `#${id}` }, ...parts);
  // A second try does not change the address.
  link.onclick = () => {
    if (link.hash === location.hash) followAddress();
  };
  return html("li", {}, link);
}

fill(byId("examples", "ol"), ...EXAMPLES.map(exampleItem));
offerThemes(byId("theme", "button"));
acceptDrops(byId("veil", "div"), (files) => void takeDrop(files));
for (const kind of ["files", "folder"] as const) {
  byId(`choose-${kind}`, "button").onclick = () => {
    chooseFiles(kind, (files) => {
      open(readOwn(files));
    });
  };
}
addEventListener("hashchange", followAddress);
followAddress();
// The engine starts while the user chooses. If it cannot, opening a model tries again and says why.
ready().catch(() => undefined);
